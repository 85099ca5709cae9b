// Decides how each kernel runs, and writes that on it for the tiling pass to obey.

#include "compiler/Support/Blame.h"
#include "compiler/Support/Winograd.h"
#include "compiler/Tile/Budgets.h"
#include "compiler/Tile/ChooseGemms.h"
#include "compiler/Tile/Passes.h"
#include "compiler/Tile/ThinTile.h"
#include "compiler/Tile/TiledFunction.h"
#include "compiler/Tile/Tiles.h"
#include "compiler/Tile/Winograd.h"

namespace tensorc {
#define GEN_PASS_DEF_CHOOSESCHEDULESPASS
#include "compiler/Tile/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// A run of elements that fills a few vectors and cache lines.
static constexpr int64_t runElements = 64;

namespace {
/// The fields of a ScheduleAttr.
struct Schedule {
  Algorithm algorithm;
  int64_t elements;
  int64_t leastPoints = 1;
  std::optional<int64_t> mostPoints, parallelAxis;
  int64_t tasksPerThread = 1;
  SmallVector<CutAttr> cuts;
};

class Scheduler {
public:
  Scheduler(Kernel &kernel, ArrayRef<func::CallOp> calls, DimAnalysis &dims)
      : kernel(kernel), guess{kernel, calls, dims}, budgets(kernel.target) {}

  ScheduleAttr choose() {
    if (kernel.producer)
      chooseGemms(*kernel.producer, guess);
    std::optional<Winograd> winograd = Winograd::match(kernel);
    if (winograd && (!pays(*winograd) || hasOneVectorOfFilters(kernel, kernel.ops[0])))
      winograd.reset();
    chooseGemms(kernel, guess,
                winograd ? winograd->heightAxis ? Transform::Squares : Transform::Line
                         : Transform::None);
    Schedule s = winograd ? forWinograd(*winograd) : forRoot();
    return kernel.b.getAttr<ScheduleAttr>(s.algorithm, s.cuts, s.elements, s.leastPoints,
                                          s.mostPoints, s.parallelAxis, s.tasksPerThread);
  }

private:
  CutAttr cut(size_t axis, int64_t step = 1, int64_t least = 1,
              std::optional<int64_t> most = std::nullopt) const {
    return kernel.b.getAttr<CutAttr>(int64_t(axis), least, most, step);
  }
  CutAttr cutAt(size_t axis, int64_t size, int64_t step) const {
    return cut(axis, step, size, size);
  }
  /// Patches of an image, of up to `most` pixels. Equal ones have a width that the code knows.
  CutAttr cutWidth(size_t axis, int64_t most) const {
    for (int64_t width = most; 4 * width >= 3 * most; --width)
      if (kernel.axes[axis].isConstant() && kernel.axes[axis].isMultipleOf(width))
        return cutAt(axis, width, 1);
    return cutAt(axis, most, 4);
  }

  /// The shorter side of the image.
  int64_t guessSide(const Contraction &c, int64_t usual) const {
    const KernelOp &op = kernel.ops[0];
    return std::min(guess(op.sizes[*c.m], usual), guess(op.sizes[c.outerRows.back()], usual));
  }
  bool paysAlongLine(const Winograd &winograd) const;
  bool pays(const Winograd &winograd) const;
  Schedule forRoot() const;
  Schedule forWinograd(const Winograd &winograd) const;
  Schedule forGemm(const Contraction &c) const;
  Schedule forWindows() const;
  Schedule forBands() const;
  Schedule forDots(unsigned channels) const;
  Schedule forFewFilters() const;
  Schedule forRows() const;

  Kernel &kernel;
  SizeGuess guess;
  Budgets budgets;
};
} // namespace

/// The weights take three times the space, so the largest stay as they are. Those are mostly for
/// short signals anyway.
bool Scheduler::paysAlongLine(const Winograd &winograd) const {
  constexpr int64_t lengthMinimum = 64, channelMinimum = 32, dilationLimit = 32, tapLimit = 12,
                    weightLimit = 1 << 20;
  const Contraction &c = winograd.convolution;
  const KernelOp &op = kernel.ops[0];
  int64_t channels = op.sizes[c.depth[1]].estimate(0), filters = op.sizes[c.n].estimate(0);
  int64_t depth = c.getDepth(op).estimate(0);
  return guess(op.sizes[*c.m], lengthMinimum) >= lengthMinimum &&
         std::min(channels, filters) >= channelMinimum && winograd.dilation <= dilationLimit &&
         depth * filters <= weightLimit && depth <= tapLimit * channels &&
         channels <= depthLimit / 3;
}

/// On a tiny image the transforms cost more than they save.
bool Scheduler::pays(const Winograd &winograd) const {
  constexpr int64_t sideMinimum = 4;
  Contraction c = winograd.convolution;
  const KernelOp &op = kernel.ops[0];
  if (!winograd.heightAxis)
    return paysAlongLine(winograd);
  // Integers are transformed to 16 bits, and that gains less than a fast multiplication of bytes
  // does.
  constexpr double integerGain = 1.45;
  if (c.elementType.isInteger() &&
      chooseMicroKernel(kernel, guess, c, /*isWinograd=*/false) >
          integerGain * chooseMicroKernel(kernel, guess, c, /*isWinograd=*/true))
    return false;
  // Each phase of a dilation is an image of its own, and the direct sum can skip its padding.
  constexpr int64_t usualSide = 32, phaseMinimum = 7;
  if (winograd.dilation > 1 && guessSide(c, usualSide) < phaseMinimum * winograd.dilation)
    return false;
  return guessSide(c, sideMinimum) >= sideMinimum &&
         op.sizes[c.n].estimate(0) >= winogradChannelMinimum &&
         op.sizes[c.depth.back()].estimate(0) >= winogradChannelMinimum;
}

Schedule Scheduler::forWinograd(const Winograd &winograd) const {
  // Below this side, F(4,3) has too few tiles to hide the reading of weights four times the size.
  constexpr int64_t largeSide = 10, blockTiles = 30;
  const Contraction &c = winograd.convolution;
  // The largest filters also take F(2,3), to save space.
  bool isSmall =
      winograd.heightAxis && (guessSide(c, largeSide) < largeSide ||
                              winograd.getChannels(kernel.ops[0]).estimate(0) > depthLimit);
  // Tasks that share a block each transform its inputs, so the filters are cut sparingly.
  return {.algorithm =
              isSmall || c.elementType.isInteger() ? Algorithm::Winograd2 : Algorithm::Winograd4,
          .elements = blockTiles,
          .parallelAxis = kernel.ops[0].getAxis(c.n),
          .tasksPerThread = 1};
}

/// Whether A or the result is contiguous along the rows of the product, as a planar image is.
static bool runsAlongRows(const Kernel &kernel, const Contraction &c) {
  const KernelOp &op = kernel.ops[c.position], &last = kernel.ops.back();
  std::optional<size_t> axis = c.m ? op.getAxis(*c.m) : std::nullopt;
  std::optional<StridedAccess> a = kernel.findAccess(op, c.lhs),
                               result = kernel.findAccess(last, last.getInit());
  return axis &&
         ((a && a->strides[*c.m] == 1) || (result && result->strides[last.axisLoops[*axis]] == 1));
}

Schedule Scheduler::forGemm(const Contraction &c) const {
  // A tile that packs or expands B as it goes takes more than the minimum, to hide that.
  constexpr int64_t rowMinimum = 48, rowMaximum = 192, flatRows = 24, planarRows = 768;
  const KernelOp &op = kernel.ops[c.position];
  std::optional<size_t> columnAxis = op.getAxis(c.n);
  Schedule s{.algorithm = Algorithm::Gemm,
             .elements = columnAxis ? budgets.lhs : budgets.scores,
             .leastPoints = c.hasReadyWeights()                            ? rowMinimum
                            : c.source == Contraction::Source::Activations ? rowMaximum
                                                                           : 2 * rowMinimum,
             .mostPoints = rowMaximum,
             .parallelAxis = columnAxis,
             .tasksPerThread = c.getTrip(kernel) || c.microKernel->crossesPairs() ? 1
                               : c.gathersWindows                                 ? 2
                                                                                  : 6};
  // Weights that stay in cache need no tall tile to be reused by, and a flat one walks through
  // the rows of the result, and of a residual, in the order in which they lie.
  int64_t weights = (c.getDepth(op) * op.sizes[c.n]).estimate(INT64_MAX);
  if (c.hasReadyWeights() && columnAxis && weights <= budgets.weights && !c.gathersWindows) {
    if (runsAlongRows(kernel, c))
      s.mostPoints = planarRows;
    else
      s.mostPoints = s.leastPoints =
          std::clamp(taskWork / std::max<int64_t>(weights, 1), flatRows, rowMaximum);
  }

  std::optional<size_t> outer = c.outerRows.empty() ? std::nullopt : op.getAxis(c.outerRows.back());
  // The heads that share a cache stay in one tile, and read it together.
  if (int64_t heads = outer ? kernel.axes[*outer].estimate(0) : 0;
      c.source == Contraction::Source::Activations && heads > 0 && heads < thinRowLimit)
    s.cuts.push_back(cutAt(*std::exchange(outer, std::nullopt), heads, 1));
  if (std::optional<size_t> axis = c.m ? op.getAxis(*c.m) : std::nullopt)
    s.cuts.push_back(cut(*axis, c.microKernel->rows));
  if (outer && c.gathersWindows) {
    // The image's width and the depth are static here. The rows of the image are rounded up.
    int64_t rows = std::clamp(s.elements / std::max<int64_t>(c.getDepth(op).estimate(1), 1),
                              s.leastPoints, rowMaximum);
    int64_t width = std::max<int64_t>(op.sizes[*c.m].estimate(1), 1);
    s.cuts.push_back(cutAt(*outer, llvm::divideCeilSigned(rows, width), 1));
  } else if (outer) {
    s.cuts.push_back(cut(*outer));
  }
  return s;
}

/// A window's tile is a run of channels, by a patch of the image that has little halo.
Schedule Scheduler::forWindows() const {
  constexpr int64_t patchWidth = 16;
  size_t last = kernel.axes.size() - 1;
  const Index &channels = kernel.axes[last];
  int64_t run = runElements;
  for (int64_t shorter : {48, 32})
    if (run == runElements && channels.estimate(run) > run && channels.isMultipleOf(shorter) &&
        !channels.isMultipleOf(runElements))
      run = shorter;
  Schedule s{.algorithm = Algorithm::Windows, .elements = budgets.plain};
  s.cuts = {cutAt(last, run, run)};
  // The filters of a group all read the same patch.
  const KernelOp &op = kernel.ops.front();
  size_t rest = last;
  if (rest >= 1 && !op.getMap(0).isFunctionOfDim(op.axisLoops[rest - 1]))
    s.cuts.push_back(cutAt(--rest, patchWidth, 1));
  if (rest >= 2)
    s.cuts.push_back(cutWidth(--rest, patchWidth));
  if (rest >= 1)
    s.cuts.push_back(cut(rest - 1));
  return s;
}

/// The tile of a window that computes its own input. What neighbouring tiles share is computed by
/// both, so a tile is a tall band of a few channels.
Schedule Scheduler::forBands() const {
  const KernelOp &op = kernel.ops.front();
  size_t last = kernel.axes.size() - 1;
  std::optional<Contraction> producer = Contraction::read(*kernel.producer, 0);
  int64_t run = llvm::alignTo(kernel.axes[last].isMultipleOf(32) ? 32 : 48,
                              producer ? producer->microKernel->panelWidth : 1);
  Schedule s{.algorithm = Algorithm::Bands, .elements = budgets.band};
  s.cuts = {cutAt(last, run, run)};
  if (last >= 1)
    s.cuts.push_back(cutWidth(last - 1, runElements));
  if (last >= 2)
    s.cuts.push_back(cut(last - 2, 1, 4));

  // Each output reads this many new elements along each loop.
  Indices steps = getWindowSteps(op.getMap(0));
  for (CutAttr spatial : llvm::drop_begin(s.cuts))
    s.elements /= std::max<int64_t>(steps[op.axisLoops[spatial.getAxis()]].estimate(1), 1);
  s.elements = std::max<int64_t>(s.elements, 1);
  return s;
}

/// A convolution of few filters takes them all, for a patch of the image whose pixels stay in
/// cache.
Schedule Scheduler::forDots(unsigned channels) const {
  const KernelOp &op = kernel.ops.front();
  Schedule s{.algorithm = Algorithm::Windows,
             .elements = std::max<int64_t>(budgets.band / op.sizes[channels].estimate(1), 1)};
  SmallVector<size_t> pixelAxes;
  for (auto [axis, loop] : llvm::enumerate(op.axisLoops)) {
    if (op.getMap(0).isFunctionOfDim(loop)) {
      pixelAxes.push_back(axis);
      continue;
    }
    int64_t filters = std::max<int64_t>(op.sizes[loop].estimate(1), 1);
    s.cuts.push_back(cutAt(axis, filters, 1));
    s.elements *= filters;
  }
  // The patch of an image is wide and has a few rows. That of a signal is one long run.
  bool isImage = llvm::count_if(op.getMap(0).getResults(), llvm::IsaPred<AffineBinaryOpExpr>) > 1;
  if (isImage && pixelAxes.size() > 1)
    s.cuts.push_back(cutAt(pixelAxes.pop_back_val(), runElements / 2, 4));
  if (!pixelAxes.empty())
    s.cuts.push_back(cut(pixelAxes.back(), isImage ? 1 : 4, 4));
  return s;
}

/// All the filters of a few groups, for a wide patch of the image.
Schedule Scheduler::forFewFilters() const {
  const KernelOp &op = kernel.ops.front();
  size_t axis = kernel.axes.size() - 1;
  int64_t filters = kernel.axes[axis].estimate(1);
  Schedule s{.algorithm = Algorithm::Windows, .elements = budgets.plain};
  s.cuts = {cutAt(axis, filters, 1)};
  if (axis > 0 && op.getMap(1).isFunctionOfDim(op.axisLoops[axis - 1]))
    s.cuts.push_back(cutAt(--axis, runElements / 2 / filters, 1));
  if (axis > 1 && hasWindow(op.generic))
    s.cuts.push_back(cut(--axis, 8, 1, runElements));
  for (int count = 0; axis > 0 && count < 2; ++count)
    s.cuts.push_back(cut(--axis, count == 0 && !hasWindow(op.generic) ? 8 : 1));
  return s;
}

/// The axis other than the last along which an input is contiguous, as under a transpose.
static std::optional<size_t> findTransposedAxis(const Kernel &kernel) {
  for (const KernelOp &op : kernel.ops)
    for (unsigned operand : llvm::seq(op.generic->getNumOperands()))
      if (std::optional<StridedAccess> access = kernel.findAccess(op, operand);
          access && !findReorderedLoop(kernel, op, operand))
        for (auto [axis, loop] : llvm::enumerate(ArrayRef(op.axisLoops).drop_back()))
          if (access->strides[loop] == 1 && access->strides[op.axisLoops.back()] != 0)
            return axis;
  return std::nullopt;
}

/// Whether the kernel reduces columns: its vectors lie along its last axis.
static bool reducesColumns(const Kernel &kernel) {
  return llvm::any_of(kernel.ops, [&](const KernelOp &op) {
    std::optional<StridedAccess> access = kernel.findAccess(op, 0);
    return !isElementwise(op.generic) && access && access->strides[op.axisLoops.back()] == 1;
  });
}

/// Fills a tile from the last axis outwards.
Schedule Scheduler::forRows() const {
  Schedule s{.algorithm = Algorithm::Rows, .elements = budgets.plain};
  if (kernel.axes.empty())
    return s;
  size_t last = kernel.axes.size() - 1;
  if (std::optional<size_t> transposed = findTransposedAxis(kernel)) {
    s.cuts = {cutAt(last, runElements, runElements / 2), cut(*transposed)};
    return s;
  }
  if (reducesColumns(kernel)) {
    s.cuts = {cut(last, runElements / 2, runElements)};
  } else if (kernel.getRowElements() == 1) {
    s.cuts = {cut(last, runElements)};
    // The rows of a tile share the positions that they interpolate at.
    if (last > 0 &&
        llvm::range_size(kernel.ops[0].generic.getBody()->getOps<tensor::ExtractOp>()) > 1)
      s.cuts = {cut(last, runElements, 1, s.elements / 8)};
  } else {
    s.cuts = {cut(last)};
    // In short turns, one pass computes while the memory of the others is still on its way.
    if (kernel.ops.size() > 2)
      s.elements /= 4;
  }
  // Each axis that is cut costs a loop, so more are taken only while the tile may be tiny.
  int64_t known = 1;
  for (size_t axis = last; axis-- > 0 && known < s.elements / 8;) {
    s.cuts.push_back(cut(axis));
    known *= kernel.axes[axis + 1].estimate(runElements / 4) *
             kernel.axes[axis].estimate(runElements / 4);
  }
  return s;
}

Schedule Scheduler::forRoot() const {
  if (std::optional<Contraction> root = Contraction::read(kernel, 0))
    return forGemm(*root);
  if (kernel.axes.empty())
    return forRows();
  if (kernel.producer)
    return forBands();
  if (std::optional<unsigned> channels = findDotLoop(kernel, kernel.ops.front()))
    return forDots(*channels);
  if (hasOneVectorOfFilters(kernel, kernel.ops.front()))
    return forFewFilters();
  return hasWindow(kernel.ops.front().generic) && reducesColumns(kernel) ? forWindows() : forRows();
}

namespace {
struct ChooseSchedulesPass : tensorc::impl::ChooseSchedulesPassBase<ChooseSchedulesPass> {
  void runOnOperation() override {
    DimAnalysis dims;
    for (const KernelCalls &kernel : findKernels(getOperation())) {
      if (kernel.function->hasAttr(scheduleName))
        continue;
      Blame blame(kernel.function->getLoc());
      // Sizes and strides are described in terms of a tiled function, which is then dropped.
      TiledFunction trial(kernel);
      kernel.function->setAttr(scheduleName, Scheduler(trial.kernel, kernel.calls, dims).choose());
    }
  }
};
} // namespace
