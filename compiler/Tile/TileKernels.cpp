// Replaces each kernel on tensors with one on buffers, and its calls with launches.
//
// A kernel is tiled on buffers because its tiles are not all slices: a convolution's rows overlap,
// and a halo or a packed panel is scratch memory of one thread. The model's function stays on
// tensors, so One-Shot Bufferize still decides where every result lives.

#include "compiler/Expand/Passes.h"
#include "compiler/Forest/Passes.h"
#include "compiler/Matrix/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/Refusal.h"
#include "compiler/Support/Remarks.h"
#include "compiler/Tile/Passes.h"
#include "compiler/Tile/TiledFunction.h"
#include "compiler/Tile/Tiles.h"
#include "compiler/Tile/Winograd.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace tensorc {
#define GEN_PASS_DEF_TILEKERNELSPASS
#include "compiler/Tile/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

static void report(Location loc, const Contraction &contraction) {
  if (contraction.elementType.isInteger() &&
      contraction.source != Contraction::Source::IntegerWeights)
    return (void)remarkMissed(loc, "tile",
                              "multiplies wide integers: the fast integer GEMM needs constant "
                              "8-bit weights");
  if (contraction.microKernel->crossesPairs())
    return (void)remarkPassed(loc, "tile",
                              "runs as batch-reduce GEMM on packed weights, in crossed pairs");
  static constexpr std::array sources = {
      "activations packed at run time", "packed weights", "8-bit or 16-bit integers",
      "integers with a scale for each block", "compressed weights"};
  remarkPassed(loc, "tile",
               Twine("runs as batch-reduce GEMM on ") + sources[size_t(contraction.source)]);
}

static bool isWinograd(Algorithm algorithm) {
  return algorithm == Algorithm::Winograd2 || algorithm == Algorithm::Winograd4;
}

static LogicalResult checkGemms(const Kernel &kernel, ArrayRef<func::CallOp> calls,
                                bool hasWinogradRoot) {
  for (auto [position, op] : llvm::enumerate(kernel.ops)) {
    if (!op.generic->hasAttr(gemmName))
      continue;
    std::optional<Contraction> c = Contraction::read(kernel, position);
    if (!c || !c->suits(kernel, *c->microKernel, hasWinogradRoot && position == 0) ||
        (c->microKernel->isFused() && !c->mayFuse) ||
        (c->blockDepth && c->microKernel->depthGroup > 1) ||
        (c->storedAs && !c->canStoreAs(kernel, calls, c->storedAs)) ||
        (c->microKernel->crossesPairs() && (c->storedAs || hasWinogradRoot)) ||
        (c->findsOutliers && !c->microKernel->mayOverflow()) ||
        (c->gathersWindows && !c->canGatherWindows(kernel)) ||
        (c->skipsPadding && (c->gathersWindows || !c->canSkipPadding(kernel))))
      return refuse(op.generic.getLoc())
             << op.generic->getAttr(gemmName) << " does not suit the op";
  }
  return success();
}

static bool suitsAlgorithm(const Kernel &kernel, Algorithm algorithm) {
  std::optional<Contraction> root = Contraction::read(kernel, 0);
  if (!isWinograd(algorithm))
    return (algorithm == Algorithm::Gemm) == root.has_value();
  std::optional<Winograd> winograd = root ? Winograd::match(kernel) : std::nullopt;
  return winograd && (algorithm == Algorithm::Winograd2 ? winograd->heightAxis.has_value()
                                                        : !root->elementType.isInteger());
}

/// Whether every axis that is cut exists, and the columns of each product stay in whole panels.
static bool suitsAxes(const Kernel &kernel, ScheduleAttr schedule) {
  std::optional<Contraction> root = Contraction::read(kernel, 0);
  std::optional<int64_t> columns = root ? kernel.ops[0].getAxis(root->n) : std::nullopt;
  std::optional<Contraction> producer =
      kernel.producer ? Contraction::read(*kernel.producer, 0) : std::nullopt;
  auto cutsPanels = [&](CutAttr cut) {
    return cut.getAxis() + 1 == std::ssize(kernel.axes) &&
           cut.getStep() % producer->microKernel->panelWidth == 0;
  };
  return schedule.getParallelAxis() == columns &&
         (!producer || llvm::any_of(schedule.getCuts(), cutsPanels)) &&
         llvm::all_of(schedule.getCuts(),
                      [&](CutAttr cut) { return cut.getAxis() < std::ssize(kernel.axes); });
}

LogicalResult tensorc::checkSchedule(const Kernel &kernel, ArrayRef<func::CallOp> calls,
                                     ScheduleAttr schedule, Location loc) {
  if (failed(checkGemms(kernel, calls, isWinograd(schedule.getAlgorithm()))) ||
      (kernel.producer && failed(checkGemms(*kernel.producer, calls, /*hasWinogradRoot=*/false))))
    return failure();
  if (!suitsAlgorithm(kernel, schedule.getAlgorithm()) || !suitsAxes(kernel, schedule))
    return refuse(loc) << schedule << " does not suit the kernel";
  return success();
}

static void emitKernel(Kernel &kernel, ScheduleAttr schedule) {
  Location loc = kernel.ops.front().generic->getLoc();
  if (isWinograd(schedule.getAlgorithm())) {
    bool isLarge = schedule.getAlgorithm() == Algorithm::Winograd4;
    Winograd winograd = *Winograd::match(kernel);
    remarkPassed(loc, "tile",
                 Twine("runs as Winograd ") + (!winograd.heightAxis ? "along one axis"
                                               : isLarge            ? "F(4,3)"
                                                                    : "F(2,3)"));
    return winograd.emit(kernel, schedule);
  }
  if (std::optional<Contraction> contraction = Contraction::read(kernel, 0))
    report(loc, *contraction);
  emitTiles(kernel, schedule);
}

static LogicalResult tileKernel(const KernelCalls &source) {
  Location loc = source.function->getLoc();
  Blame blame(loc);
  auto schedule = source.function->getAttrOfType<ScheduleAttr>(scheduleName);
  if (!schedule)
    return emitError(loc, "the kernel has no schedule");
  TiledFunction tiled(source);
  if (failed(checkSchedule(tiled.kernel, source.calls, schedule, loc)))
    return failure();
  emitKernel(tiled.kernel, schedule);
  return tiled.replaceSource();
}

namespace {
struct TileKernelsPass : tensorc::impl::TileKernelsPassBase<TileKernelsPass> {
  void runOnOperation() override {
    for (const KernelCalls &kernel : findKernels(getOperation()))
      if (failed(tileKernel(kernel)))
        return signalPassFailure();
  }
};
} // namespace

void tensorc::addTileStage(OpPassManager &pm) {
  pm.addPass(createChooseSchedulesPass());
  pm.addPass(createTileKernelsPass());
  pm.addPass(createShareWeightsPass());
  pm.addPass(createLowerMatricesPass());
  pm.addPass(createLowerForestsPass());
  pm.addPass(createLowerSequentialPass());
  pm.addNestedPass<func::FuncOp>(createCSEPass());
  pm.addPass(createMergeKernelsPass());
}
