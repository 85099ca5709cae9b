// The batcher's rules for linalg ops. An op gains a parallel loop that only its stacks follow, so
// a shared operand is never copied. It stays a named op where one fits.
#include "compiler/Batch/Batcher.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;
using linalg::LinalgOp;

AffineMap Batcher::shiftMap(AffineMap map, bool isStacked) {
  AffineMap shifted = map.shiftDims(1);
  return isStacked ? shifted.insertResult(getAffineDimExpr(0, map.getContext()), 0) : shifted;
}

void Batcher::inlineBody(GenericBuilder &generic, LinalgOp op, IRMapping &elements) {
  for (OpOperand *input : op.getDpsInputOperands()) {
    Value argument = op.getMatchingBlockArgument(input);
    if (elements.contains(argument))
      continue;
    AffineMap map = shiftMap(op.getMatchingIndexingMap(input), isStacked(input->get()));
    Value element = generic.addInput(getCounterpart(input->get()), map);
    elements.map(argument, convert(generic.body, element, argument.getType()));
  }
  for (Operation &nested : op.getBlock()->without_terminator()) {
    if (nested.getNumResults() == 1 && elements.contains(nested.getResult(0)))
      continue;
    if (auto index = dyn_cast<linalg::IndexOp>(nested)) {
      elements.map(index.getResult(), generic.getIndex(int64_t(index.getDim()) + 1));
    } else if (auto dim = dyn_cast<tensor::DimOp>(nested); dim && isStacked(dim.getSource())) {
      elements.map(dim.getResult(), tensor::DimOp::create(b, getStack(dim.getSource()),
                                                          *dim.getConstantIndex() + 1));
    } else if (auto extract = dyn_cast<tensor::ExtractOp>(nested);
               extract && isStacked(extract.getTensor())) {
      Value example = generic.getIndex(0);
      cloneScalarOp(generic, extract, elements)->insertOperands(1, example);
    } else {
      cloneScalarOp(generic, &nested, elements);
    }
  }
}

/// A convolution, a pool or a matmul whose weights are shared just gets more images or rows.
Value Batcher::emitWithLongerLeadingAxis(LinalgOp op) {
  if (!isa<linalg::ConvolutionOpInterface, linalg::MatmulOp>(*op) ||
      llvm::any_of(op->getOperands().drop_front().drop_back(),
                   [&](Value operand) { return isStacked(operand); }) ||
      !isStacked(op->getOperand(0)))
    return {};
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  auto loop = dyn_cast<AffineDimExpr>(maps.back().getResult(0));
  if (!loop || maps[0].getResult(0) != loop || maps[1].isFunctionOfDim(loop.getPosition()))
    return {};
  auto operands =
      llvm::map_to_vector(op->getOperands(), [&](Value operand) { return getShared(operand); });
  operands.front() = mergeAxes(b, getStack(op->getOperand(0)), 0);
  Value init = getStack(op.getDpsInits()[0]);
  OpFoldResult rows = tensor::getMixedSize(b, b.getLoc(), init, 1);
  operands.back() = mergeAxes(b, init, 0);
  if (auto fill = init.getDefiningOp<linalg::FillOp>())
    operands.back() = createFill(b, fill.value(), getSizes(b, operands.back()));
  Value result = mlir::clone(b, op, operands.back().getType(), operands)->getResult(0);
  return splitAxis(b, result, 0, {count, rows});
}

Value Batcher::emitNamed(LinalgOp op) {
  auto getInit = [&] { return getStack(op.getDpsInits()[0]); };
  auto shift = [](ArrayRef<int64_t> axes) {
    return llvm::map_to_vector(axes, [](int64_t axis) { return axis + 1; });
  };
  if (auto transpose = dyn_cast<linalg::TransposeOp>(*op)) {
    SmallVector<int64_t> order = shift(transpose.getPermutation());
    order.insert(order.begin(), 0);
    Value input = getStack(transpose.getInput());
    return linalg::TransposeOp::create(b, input, getInit(), order)->getResult(0);
  }
  if (auto broadcast = dyn_cast<linalg::BroadcastOp>(*op)) {
    Value input = getStack(broadcast.getInput());
    return linalg::BroadcastOp::create(b, input, getInit(), shift(broadcast.getDimensions()))
        ->getResult(0);
  }
  if (auto product = dyn_cast<linalg::VecmatOp>(*op);
      product && isStacked(op->getOperand(0)) && !isStacked(op->getOperand(1))) {
    SmallVector<Value> inputs = {getStack(op->getOperand(0)), getShared(op->getOperand(1))};
    return linalg::MatmulOp::create(b, inputs, ValueRange(getInit()))->getResult(0);
  }
  if (Value result = emitBatchedMatmul<linalg::BatchMatmulOp>(op, getInit))
    return result;
  return emitWithLongerLeadingAxis(op);
}

void Batcher::emitStructured(LinalgOp op) {
  if (Value result = emitNamed(op))
    return bindStack(op->getResult(0), result);

  SmallVector<utils::IteratorType> loops = op.getIteratorTypesArray();
  loops.insert(loops.begin(), utils::IteratorType::parallel);
  GenericBuilder generic(b, loops);
  IRMapping elements;
  for (OpOperand &init : op.getDpsInitsMutable()) {
    AffineMap map = shiftMap(op.getMatchingIndexingMap(&init), /*isStacked=*/true);
    Value element = generic.addOutput(getStack(init.get()), map);
    if (init.getOperandNumber() < op.getBlock()->getNumArguments())
      elements.map(op.getMatchingBlockArgument(&init), element);
  }
  inlineBody(generic, op, elements);
  auto yielded =
      llvm::map_to_vector(op.getBlock()->getTerminator()->getOperands(), [&](Value value) {
        return elements.contains(value) ? elements.lookup(value) : read(generic, value);
      });
  for (auto [original, stack] : llvm::zip_equal(op->getResults(), generic.finish(yielded)))
    bindStack(original, stack);
}
