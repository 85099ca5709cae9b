#include "compiler/Tile/ChooseGemms.h"

#include "compiler/Tile/Budgets.h"
#include "compiler/Tile/Overflow.h"

using namespace tensorc;

int64_t SizeGuess::operator()(const Index &size, int64_t usual) const {
  std::optional<Bounds> hull;
  for (func::CallOp call : calls) {
    Dim dim = size.getCoefficient();
    for (Value factor : size.getFactors()) {
      std::optional<Dim> argument = kernel.parameters.findArgument(factor, call, dims);
      if (!argument)
        return usual;
      dim = dim * *argument;
    }
    hull = dim.getBounds().hull(hull.value_or(dim.getBounds()));
  }
  return hull ? std::max(std::min(usual, hull->max), hull->min) : size.estimate(usual);
}

/// A narrow image leaves much of each register tile empty. Gathering its windows pays if there are
/// enough filters to use them.
static bool shouldGatherWindows(const Kernel &kernel, const Contraction &c, int64_t tileRows) {
  constexpr int64_t filterMinimum = 128, widthLimit = 24;
  if (!c.canGatherWindows(kernel))
    return false;
  const KernelOp &op = kernel.ops[c.position];
  int64_t width = op.sizes[*c.m].estimate(INT32_MAX);
  return width < widthLimit && width % tileRows != 0 && op.sizes[c.n].estimate(0) >= filterMinimum;
}

/// The windows of a dilated convolution of an image reach far outside a tile, and often outside the
/// image.
static bool shouldSkipPadding(const Kernel &kernel, const Contraction &c) {
  constexpr int64_t dilationMinimum = 4, channelMinimum = 16;
  const KernelOp &op = kernel.ops[c.position];
  if (!c.canSkipPadding(kernel) || op.sizes[c.depth.back()].estimate(0) < channelMinimum)
    return false;
  Indices steps = getWindowSteps(op.getMap(c.lhs));
  return llvm::count_if(c.depth, [&](unsigned loop) {
           return steps[loop].estimate(0) >= dilationMinimum;
         }) >= 2;
}

/// The useful multiply-adds of its micro-kernel in a given time.
static double estimateSpeed(const Kernel &owner, ArrayRef<func::CallOp> calls,
                            const Contraction &c) {
  // A step of the excess also loads and stores its sums.
  constexpr double excessCost = 1.5;
  constexpr size_t sampledCalls = 4;
  const KernelOp &op = owner.ops[c.position];
  double speed = c.microKernel->speed * double(c.microKernel->columns) *
                 double(op.sizes[c.depth.back()].estimate(1)) /
                 double(std::max<int64_t>(c.getLastDepth(op).estimate(1), 1));
  if (!c.microKernel->mayOverflow())
    return speed;
  // The search takes as long as a few more columns would, and the outliers a twentieth.
  constexpr double searchColumns = 6, outlierShare = 0.05;
  if (c.findsOutliers)
    return speed / (1 + outlierShare + searchColumns / double(op.sizes[c.n].estimate(1)));
  double excess = 0;
  ArrayRef<func::CallOp> sample = calls.take_front(sampledCalls);
  for (func::CallOp call : sample)
    if (FailureOr<ConstantData> data = c.findWeights(owner, call); succeeded(data))
      excess += estimateExcess(c.getLayout(owner, c.rhs), data->getBytes().data()) /
                double(sample.size());
  return speed / (1 + excessCost * excess);
}

/// A band of an image has few channels, so that it can be tall.
static bool fillsPanels(const Kernel &owner, const SizeGuess &guess, const Contraction &c,
                        int64_t width) {
  const Index &columns = owner.ops[c.position].sizes[c.n];
  // One long panel could not be shared among threads.
  if (columns == width && c.getDepth(owner.ops[c.position]).estimate(0) > 2 * depthLimit)
    return false;
  return !owner.isProducer && (columns.isMultipleOf(width) || guess(columns, 0) >= 16 * width);
}

/// Floats take the first row that suits them, and small integers the fastest.
double tensorc::chooseMicroKernel(const Kernel &owner, const SizeGuess &guess, Contraction &c,
                                  bool isWinograd) {
  double best = -1;
  Contraction trial = c;
  c.microKernel = nullptr;
  for (const MicroKernel *candidate : MicroKernel::list(owner.target, c.mayFuse)) {
    if (candidate->crossesPairs() || !trial.suits(owner, *candidate, isWinograd) ||
        (candidate->isWide() && !fillsPanels(owner, guess, trial, candidate->panelWidth)))
      continue;
    trial.microKernel = candidate;
    for (bool finds : {false, true}) {
      trial.findsOutliers = finds;
      if (finds && !(candidate->mayOverflow() &&
                     owner.ops[c.position].generic->hasAttr(smallActivationsName)))
        continue;
      if (double speed = estimateSpeed(owner, guess.calls, trial); speed > best) {
        best = speed;
        c = trial;
      }
    }
    if (candidate->types.sum.kind == MicroKernel::Element::Float)
      break;
  }
  return best;
}

/// Weights that leave the cache are worth compressing, unless each is known to serve many rows.
static FloatType chooseStorage(const Kernel &owner, const SizeGuess &guess, const Contraction &c) {
  constexpr int64_t manyRows = 64;
  const KernelOp &op = owner.ops[c.position];
  if ((c.getDepth(op) * op.sizes[c.n]).estimate(0) <= Budgets(owner.target).weights ||
      guess(c.getRowCount(op), c.getRowCount(op).getCoefficient()) >= manyRows)
    return {};
  if (c.canStoreAs(owner, guess.calls, owner.b.getBF16Type()))
    return owner.b.getBF16Type();
  return owner.target.widensF16() && c.canStoreAs(owner, guess.calls, owner.b.getF16Type())
             ? owner.b.getF16Type()
             : FloatType();
}

/// Whether anything else reads the weights, as the lookup of tied embeddings does.
static bool sharesWeights(const Kernel &owner, const Contraction &c, ArrayRef<func::CallOp> calls) {
  unsigned position =
      owner.findView(owner.ops[c.position].getOperand(c.rhs))->argument.getArgNumber();
  return llvm::any_of(calls, [&](func::CallOp call) {
    return llvm::any_of(call.getOperand(position).getUsers(), [](Operation *user) {
      auto other = dyn_cast<func::CallOp>(user);
      auto callee =
          other ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(other, other.getCalleeAttr())
                : nullptr;
      return !callee || llvm::none_of(callee.getOps<linalg::GenericOp>(), isContraction);
    });
  });
}

/// The micro-kernel that crosses pairs, or null. Preparing a row of A takes about as long as 16
/// columns do, and finishing a sum as long as 10 terms.
static const MicroKernel *chooseCrossing(Kernel &owner, const SizeGuess &guess,
                                         const Contraction &c) {
  constexpr int64_t sideMinimum = 64, aspectLimit = 64, rowMinimum = 8, workMinimum = 1 << 15;
  const KernelOp &op = owner.ops[c.position];
  int64_t depth = c.getDepth(op).estimate(0), columns = op.sizes[c.n].estimate(0);
  Index rows = c.getRowCount(op);
  if (!owner.target.hasSpareAdders() || owner.isProducer || c.microKernel->depthGroup > 1 ||
      std::min(depth, columns) < sideMinimum || depth > aspectLimit * columns ||
      guess(rows, rowMinimum) < rowMinimum ||
      depth * columns < workMinimum / std::max<int64_t>(rows.getCoefficient(), 1))
    return nullptr;
  for (const MicroKernel *candidate : MicroKernel::list(owner.target, c.mayFuse))
    if (candidate->crossesPairs() && c.suits(owner, *candidate))
      return c.getTrip(owner) || sharesWeights(owner, c, guess.calls) ? nullptr : candidate;
  return nullptr;
}

void tensorc::chooseGemms(Kernel &owner, const SizeGuess &guess, Transform transform) {
  constexpr int64_t lineElements = 16;
  for (auto [position, op] : llvm::enumerate(owner.ops)) {
    op.generic->removeAttr(gemmName);
    std::optional<Contraction> c = Contraction::match(owner, position);
    bool isTransformed = transform == Transform::Squares && position == 0;
    if (c && !hasOneVectorOfFilters(owner, op))
      chooseMicroKernel(owner, guess, *c, isTransformed);
    const MicroKernel *microKernel = c ? c->microKernel : nullptr;
    if (!microKernel)
      continue;
    std::optional<int64_t> blockDepth;
    if (microKernel->depthGroup == 1 && !isTransformed)
      blockDepth = std::min(Budgets(owner.target).panel / lineElements, depthLimit);
    bool skips = !isTransformed && shouldSkipPadding(owner, *c);
    bool gathers = !isTransformed && !skips && shouldGatherWindows(owner, *c, microKernel->rows);
    FloatType storage = chooseStorage(owner, guess, *c);
    if (transform == Transform::None && !skips && !storage)
      if (const MicroKernel *crossing = chooseCrossing(owner, guess, *c))
        microKernel = crossing;
    op.generic->setAttr(gemmName,
                        owner.b.getAttr<GemmAttr>(microKernel->name, blockDepth, gathers, skips,
                                                  c->findsOutliers, storage, /*streams=*/false));
  }
}
