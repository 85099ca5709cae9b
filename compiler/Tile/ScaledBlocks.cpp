// Each block is a batch-reduce matmul of integers, one register tile high. Its epilogue takes the
// zero point out, applies both scales, and adds the result to a total in floats:
//
//   total += (sum a w - zero * sum a) * scale(a) * scale(w)
//
// One row and many rows add the same terms in the same order, so a token's result does not depend
// on how many are computed with it.

#include "compiler/Tile/ScaledBlocks.h"

#include "compiler/Support/Formula.h"

using namespace tensorc;

ScaledBlocks::ScaledBlocks(const Contraction &c, Task &task, const Tile &tile, Operands &operands)
    : c(c), b(task.b), op(task.kernel.ops[c.position]), operands(operands),
      sizes(task.getLoopSizes(op, tile)),
      a(*Dequantization::match(getContractionFactor(op.generic, c.lhs))),
      w(*Dequantization::match(getContractionFactor(op.generic, c.rhs))) {
  for (unsigned factor : {c.lhs, c.rhs})
    for (unsigned input : llvm::drop_begin(c.getInputs(op, factor))) {
      parameters.push_back(input);
      if (factor == c.lhs)
        lhsParameters.push_back(task.getInput(op, input, tile));
    }
  const MicroKernel &kernel = *c.microKernel;
  blockSums =
      task.allocate(b.getI32Type(), [&] { return Indices{kernel.rows, kernel.panelWidth}; }).access;
  if (c.getLayout(task.kernel, c.rhs).conversion == PackedLayout::Conversion::FlipSign)
    shift = (w.isUnsigned ? -1 : 1) * (int64_t(1) << (w.bits - 1));
  shift -= w.bias;
  if (!w.zero && shift == 0)
    return;

  SmallVector<unsigned> loops = c.getLhsLoops();
  lhsSums = operands.allocate(ArrayRef(loops).drop_back(), b.getF32Type());
  auto add = [&](ValueRange elements, Nest::LoopIndex) {
    Formula total(b, b.getLoc(), elements[1]);
    return Values{total + Formula(b, b.getLoc(), elements[0]).to(total.getType())};
  };
  Nest nest(sizes, operands.getLhs(), *lhsSums, add);
  nest.initialValues = {arith::ConstantOp::create(b, b.getF32FloatAttr(0))};
  nest.select(loops).simplify().emit(b);
}

Value ScaledBlocks::scale(ValueRange elements, Value total) const {
  auto toReal = [&](Value value) { return Formula(b, b.getLoc(), value).to(b.getF32Type()); };
  auto evaluate = [&](Value scalar) {
    return toReal(operands.evaluate(scalar, parameters, elements.take_back(parameters.size())));
  };
  auto multiplyAdd = [](Formula x, Formula y, Formula z) {
    return z.apply<arith::AddFOp>(x.apply<arith::MulFOp>(y, fusable), fusable);
  };
  Formula sum = toReal(elements[0]);
  if (lhsSums) {
    Formula zero = !w.zero      ? sum.like(shift)
                   : shift == 0 ? evaluate(w.zero)
                                : evaluate(w.zero) + shift;
    sum = multiplyAdd(-zero, toReal(elements[1]), sum);
  }
  Formula step = sum.like(1);
  for (Value own : {a.scale, w.scale})
    step = own ? step * evaluate(own) : step;
  return multiplyAdd(sum, step, toReal(total));
}

void ScaledBlocks::multiplyBlock(ArrayRef<Index> point, int64_t rows, const StridedAccess &totals) {
  const MicroKernel &kernel = *c.microKernel;
  auto overTile = [&](const StridedAccess &access) {
    return StridedAccess{
        access.buffer, access.offset, {c.m ? access.strides[*c.m] : 0, access.strides[c.n]}};
  };
  SmallVector<StridedAccess> rhs = operands.getRhsAt(point);
  StridedAccess left = overTile(operands.getLhs().from(point)), right = rhs[0];
  left.strides = {kernel.depthGroup, left.strides[0], 1};
  right.strides = {right.strides[c.depth.back()] * kernel.depthGroup, 1, right.strides[c.n]};
  emitBatchReduce(
      b, kernel, left, right, blockSums,
      {sizes[c.depth.back()] / kernel.depthGroup, rows, kernel.panelWidth, kernel.depthGroup},
      arith::ConstantIntOp::create(b, 0, 32), /*streams=*/false);

  SmallVector<StridedAccess> inputs = {blockSums};
  if (lhsSums)
    inputs.push_back(overTile(lhsSums->from(point)));
  for (const StridedAccess &parameter : lhsParameters)
    inputs.push_back(overTile(parameter.from(point)));
  llvm::append_range(inputs, llvm::map_range(llvm::drop_begin(rhs), overTile));
  StridedAccess own = {totals.buffer, c.m ? point[*c.m] * kernel.panelWidth : 0, blockSums.strides};
  inputs.push_back(own);
  auto body = [&](ValueRange elements, Nest::LoopIndex) {
    return Values{scale(elements.drop_back(2), elements[elements.size() - 2])};
  };
  Nest({rows, kernel.panelWidth}, inputs, own, body)
      .emit(b)
      ->setAttr(epilogueName, b.getUnitAttr());
}

void ScaledBlocks::multiply(ArrayRef<Index> point, const StridedAccess &totals) {
  ArrayRef<unsigned> blockLoops = ArrayRef(c.depth).drop_back();
  auto blockCounts = llvm::map_to_vector(blockLoops, [&](unsigned loop) { return sizes[loop]; });
  auto emitRows = [&](const Index &begin, const Index &end, int64_t rows) {
    emitLoop(b, begin, end, rows, [&](const Index &row) {
      emitLoops(b, blockCounts, [&](ArrayRef<Index> block) {
        Indices at(point);
        if (c.m)
          at[*c.m] = row;
        for (auto [loop, position] : llvm::zip(blockLoops, block))
          at[loop] = position;
        multiplyBlock(at, rows, totals);
      });
    });
  };
  Index rows = c.m ? sizes[*c.m] : 1, whole = rows - rows % c.microKernel->rows;
  emitRows(0, whole, c.microKernel->rows);
  emitRows(whole, rows, 1);
}
