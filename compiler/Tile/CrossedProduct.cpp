// Winograd's inner product takes two terms with one multiplication, and two additions:
//
//   (a0 + b1) * (a1 + b0) = a0 * b0 + a1 * b1 + (a0 * a1 + b0 * b1)
//
// A step takes such a crossed pair and one usual term, which keeps adders and multipliers equally
// busy where a CPU has both. The products in brackets belong to a row of A or to a column of B.
// Each gets one more pair that cancels them, and that meets zeros in the other. So the matmul has
// the same result whether it crosses pairs or not.
//
// Its error follows the squares of A and B, so both are first scaled by powers of two, to elements
// of about 1. A tile is not crossed if that leaves one of its rows with few elements of that size.

#include "compiler/Tile/CrossedProduct.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace tensorc;

/// A row's elements, each counted up to a magnitude of 1, must add up to this share of its length.
static constexpr double leastSpread = 1.0 / 32;
static constexpr int64_t lineElements = 16;

static Formula multiplyAdd(Formula x, Formula y, Formula sum) {
  return sum.apply<arith::AddFOp>(x.apply<arith::MulFOp>(y, fusable), fusable);
}

/// The power of two that is nearest to the root of `square`, from 2^-40 to 2^40, and its inverse.
static std::pair<Formula, Formula> getRootPowers(Formula square) {
  constexpr int64_t fractionBits = 23, bias = 127, limit = 40;
  Type real = square.getType();
  Formula field = square.bitcast(square.getBuilder().getI32Type()) >> fractionBits & 255;
  Formula exponent = clamp(((field + 2) >> 1) - (bias + 1) / 2, -limit, limit);
  return {((bias + exponent) << fractionBits).bitcast(real),
          ((bias - exponent) << fractionBits).bitcast(real)};
}

CrossedProduct::CrossedProduct(const Contraction &c, Task &task, const Tile &tile,
                               Operands &operands)
    : c(c), task(task), tile(tile), b(task.b), operands(operands),
      sizes(task.getLoopSizes(task.kernel.ops[c.position], tile)),
      depth(*c.getDepth(task.kernel.ops[c.position]).getConstant()), rowLoops(c.getLhsLoops()) {
  const KernelOp &op = task.kernel.ops[c.position];
  rowLoops.pop_back_n(c.depth.size());
  PackedLayout layout = c.getLayout(task.kernel, c.rhs);
  BlockArgument argument = task.kernel.findView(op.getOperand(c.rhs))->argument;
  Indices none(sizes.size(), 0);
  panels = {task.kernel.parameters.getPacked(argument, layout), 0, none};
  panels.strides[c.n] = parts.header + parts.count;
  panels = panels.from(task.getLoopOrigin(op, tile));
  layout.part = PackedLayout::Part::RowScales;
  StridedAccess weights = {task.kernel.parameters.getPacked(argument, layout), 0, none};

  // An odd number of cache lines keeps the rows of a register tile out of each other's cache sets.
  int64_t length = (llvm::divideCeilSigned(parts.count, lineElements) | 1) * lineElements;
  lhs = operands.allocateRows(rowLoops, length);
  scales = operands.allocateRows(rowLoops, 1);
  squares = operands.allocateRows(rowLoops, 1);
  verdict = {task.allocate(b.getI32Type(), [] { return Indices{1}; }).access.buffer, 0, none};
  columnScales = {
      task.allocate(c.elementType,
                    [&] { return Indices{roundUp(task.getLoopCapacity(op)[c.n], panelWidth)}; })
          .access.buffer,
      0, none};
  columnScales.strides[c.n] = 1;
  scaleRows(operands.getLhs(), weights);
  cancelPairs(weights);
}

StridedAccess CrossedProduct::alongDepth(const StridedAccess &access, int64_t shift) const {
  StridedAccess along = {access.buffer, access.offset + shift, access.strides};
  along.strides[c.depth.back()] = 1;
  return along;
}

/// A nest over the tile's rows and `length` values of k. Its reductions start from zero.
void CrossedProduct::emit(const Index &length, ArrayRef<StridedAccess> inputs,
                          ArrayRef<StridedAccess> outputs,
                          function_ref<Values(ArrayRef<Formula>)> body) const {
  Nest nest(sizes, inputs, outputs, [&](ValueRange elements, Nest::LoopIndex) {
    return body(llvm::map_to_vector(elements, [&](Value x) { return Formula(b, b.getLoc(), x); }));
  });
  SmallVector<unsigned> loops = rowLoops;
  loops.push_back(c.depth.back());
  nest.sizes[loops.back()] = length;
  if ((length != 1 && outputs[0].strides[loops.back()] == 0) || outputs[0].buffer == verdict.buffer)
    nest.initialValues.assign(
        outputs.size(), arith::ConstantOp::create(b, b.getZeroAttr(outputs[0].getElementType())));
  nest.select(loops).simplify().emit(b);
}

void CrossedProduct::scaleRows(const StridedAccess &source, const StridedAccess &weights) {
  StridedAccess inverses = operands.allocateRows(rowLoops, 1);
  emit(depth, {alongDepth(source), alongDepth(weights)}, squares,
       [](ArrayRef<Formula> x) { return Values{multiplyAdd(x[0] * x[1], x[0] * x[1], x[2])}; });
  emit(1, squares, {scales, inverses}, [&](ArrayRef<Formula> x) {
    auto [scale, inverse] = getRootPowers(x[0] * (1.0 / double(depth)));
    return Values{scale, inverse};
  });
  // The copy then covers what this fills beyond the zeros.
  int64_t tail = llvm::alignTo(parts.count, lineElements) - depth / lineElements * lineElements;
  emit(tail, {}, alongDepth(lhs, depth / lineElements * lineElements),
       [](ArrayRef<Formula> x) { return Values{x[0].like(0)}; });
  emit(depth, {alongDepth(source), alongDepth(weights), inverses}, alongDepth(lhs),
       [](ArrayRef<Formula> x) { return Values{x[0] * (x[1] * x[2])}; });
}

void CrossedProduct::cancelPairs(const StridedAccess &weights) {
  StridedAccess pairs = operands.allocateRows(rowLoops, 1);
  StridedAccess spreads = operands.allocateRows(rowLoops, 1);
  emit(depth, {alongDepth(lhs), alongDepth(lhs, 1), alongDepth(weights, depth)}, {pairs, spreads},
       [](ArrayRef<Formula> x) {
         return Values{multiplyAdd(x[0] * x[2], x[1], x[3]),
                       x[4] + select(abs(x[0]) < 1, abs(x[0]), 1)};
       });
  // Each comparison fails for a NaN. A row of zeros has sums of exactly 0, through its scale.
  emit(1, {squares, scales, pairs, spreads}, verdict, [&](ArrayRef<Formula> x) {
    Formula isFit = (x[0] <= x[1] * x[1] * (4 * depth)) &
                    (abs(x[2]) <= pairSumLimit * std::sqrt(depth)) &
                    ((x[3] >= leastSpread * double(depth)) | (x[3] == 0));
    return Values{x[4] | select(isFit, x[4].like(0), 1)};
  });
  auto at = [&](int64_t k) { return StridedAccess{lhs.buffer, k, lhs.strides}; };
  emit(1, {scales, pairs, spreads}, {at(parts.lhsStep), at(parts.lhsStep + 1), scales},
       [&](ArrayRef<Formula> x) {
         return Values{select(abs(x[1]) <= 4 * depth, -x[1], 0), x[0].like(1),
                       select(x[2] == 0, 0, x[0])};
       });
}

Nest CrossedProduct::getReduction(ArrayRef<Index> point) const {
  StridedAccess left = {lhs.buffer, lhs.getOffsetAt(point), {1}};
  StridedAccess right = {
      panels.buffer, panels.getOffsetAt(point) + parts.header * panelWidth, {panelWidth}};
  return {{parts.count}, {left, right}, {}, nullptr};
}

Index CrossedProduct::openPanel(ArrayRef<Index> point) const {
  Index offset = panels.getOffsetAt(point);
  Nest::copy({panelWidth}, {panels.buffer, offset, {1}}, columnScales.from(point).select(c.n))
      .emit(b);
  offset = offset + panelWidth;
  Formula one(b, b.getLoc(), memref::LoadOp::create(b, panels.buffer, offset.toValue(b)));
  return Index(b, Value((one != 0).to(b.getIndexType()))) * (1 - loadIndex(b, verdict.buffer, 0));
}

std::optional<SumBlocks> CrossedProduct::planBlocks() const {
  if (!c.blockDepth || depth <= *c.blockDepth)
    return std::nullopt;
  int64_t count = llvm::divideCeilSigned(depth, *c.blockDepth);
  return SumBlocks{0, llvm::divideCeilSigned(parts.count, count * parts.step) * parts.step};
}

void CrossedProduct::unscale(Epilogue &epilogue) const {
  const KernelOp &op = task.kernel.ops[c.position];
  SmallVector<StridedAccess> inputs = {scales, columnScales};
  Value init = op.getOperand(op.getInit()), start = getFillValue(init);
  if (start)
    start = task.kernel.getScalar(start);
  else if (task.kernel.findView(init))
    inputs.push_back(task.getInput(op, op.getInit(), tile));
  epilogue.mapSums(inputs, [&b = b, start](ValueRange x) -> Value {
    Formula sum(b, b.getLoc(), x[0]);
    Formula first = x.size() > 3 ? Formula(b, b.getLoc(), x[3])
                    : start      ? Formula(b, b.getLoc(), start)
                                 : sum.like(0);
    return multiplyAdd(sum, Formula(b, b.getLoc(), x[1]) * Formula(b, b.getLoc(), x[2]), first);
  });
}
