// Recognises the convolutions that Winograd's algorithm can compute.
#include "compiler/Tile/Winograd.h"

#include "mlir/IR/Matchers.h"

using namespace tensorc;

/// Transformed integer filters take 3.6 times the space, so the largest stay as they are. Four
/// times the sums over this many channels fit in 32 bits.
static constexpr int64_t integerChannelLimit = 256;

/// Whether the transformed inputs and filters fit in 16 bits.
static bool suitsIntegers(const Kernel &kernel, const Contraction &c) {
  const KernelOp &op = kernel.ops[0];
  const Index &channels = op.sizes[c.depth.back()];
  return c.getStoredType(op, c.lhs)->bits == 8 && c.getStoredType(op, c.rhs)->bits == 8 &&
         channels.isMultipleOf(2) && channels.estimate(INT64_MAX) <= integerChannelLimit;
}

static bool suitsTypes(const Kernel &kernel, const Contraction &c) {
  if (c.source == Contraction::Source::IntegerWeights)
    return suitsIntegers(kernel, c);
  return c.source == Contraction::Source::Weights && c.elementType.isF32() && c.mayFuse &&
         isa<BlockArgument>(getContractionFactor(kernel.ops[0].generic, c.lhs)) &&
         isa<BlockArgument>(getContractionFactor(kernel.ops[0].generic, c.rhs));
}

/// Whether only `axis` is padded, with zeros, and by so little that no window is all padding.
static bool suitsPadding(const View &signal, unsigned axis, int64_t reach) {
  return !signal.padValue ||
         (matchPattern(signal.padValue, m_AnyZeroFloat()) &&
          llvm::all_of(llvm::seq<unsigned>(signal.sizes.size()), [&](unsigned other) {
            int64_t most = other == axis ? reach : 0;
            return signal.low[other].estimate(INT64_MAX) <= most &&
                   signal.high[other].estimate(INT64_MAX) <= most;
          }));
}

std::optional<Winograd> Winograd::match(const Kernel &kernel) {
  std::optional<Contraction> c = Contraction::match(kernel, 0);
  if (!c || !suitsTypes(kernel, *c) || kernel.target.strictMath || !c->m || c->batch.size() > 1 ||
      c->depth.size() < 2)
    return std::nullopt;
  const KernelOp &op = kernel.ops[0];
  const View *input = kernel.findView(op.getOperand(c->lhs));
  Value initial = getFillValue(op.getOperand(2));
  if (!initial || !(matchPattern(initial, m_AnyZeroFloat()) || matchPattern(initial, m_Zero())) ||
      kernel.axes.size() != c->batch.size() + c->outerRows.size() + 2)
    return std::nullopt;

  AffineMap map = op.getMap(c->lhs);
  auto loop = [&](unsigned position) { return getAffineDimExpr(position, map.getContext()); };
  auto findAxis = [&](AffineExpr expr) -> std::optional<unsigned> {
    const AffineExpr *found = llvm::find(map.getResults(), expr);
    return found == map.getResults().end() ? std::nullopt
                                           : std::optional(found - map.getResults().begin());
  };
  std::optional<unsigned> channel = findAxis(loop(c->depth.back()));
  if (!channel || input->access.strides[*channel] != 1)
    return std::nullopt;
  if (c->depth.size() == 2) {
    int64_t dilation = *getWindowSteps(map)[c->depth[0]].getConstant();
    int64_t taps = op.sizes[c->depth[0]].estimate(0);
    std::optional<unsigned> length = findAxis(loop(*c->m) + loop(c->depth[0]) * dilation);
    if (!length || dilation < 1 || taps < 2 || !c->elementType.isF32() || !c->batch.empty() ||
        c->outerRows.size() > 1 || !suitsPadding(*input, *length, (taps - 1) * dilation))
      return std::nullopt;
    return Winograd{*c, std::nullopt, *length, *channel, dilation};
  }
  if (c->depth.size() > 4 || c->outerRows.empty() ||
      (c->elementType.isInteger() && (c->depth.size() > 3 || !c->batch.empty())))
    return std::nullopt;
  Indices steps = getWindowSteps(map);
  unsigned row = c->depth.end()[-3], column = c->depth.end()[-2];
  int64_t dilation = *steps[row].getConstant();
  std::optional<unsigned> height = findAxis(loop(c->outerRows.back()) + loop(row) * dilation);
  std::optional<unsigned> width = findAxis(loop(*c->m) + loop(column) * dilation);
  if (!height || !width || dilation < 1 || op.sizes[row] != 3 || op.sizes[column] != 3)
    return std::nullopt;
  std::optional<unsigned> slice;
  if (c->depth.size() == 4) {
    auto moves = [&](AffineExpr expr) { return expr.isFunctionOfDim(c->depth[0]); };
    if (steps[c->depth[0]] != 1 || llvm::count_if(map.getResults(), moves) != 1)
      return std::nullopt;
    slice = findAxis(*llvm::find_if(map.getResults(), moves));
  }
  return Winograd{*c, height, *width, *channel, dilation, slice};
}
