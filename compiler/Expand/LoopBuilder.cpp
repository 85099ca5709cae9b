#include "compiler/Expand/LoopBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;
using State = LoopBuilder::State;
using Position = LoopBuilder::Position;

Formula LoopBuilder::index(int64_t number) {
  return scalar(arith::ConstantIndexOp::create(builder, loc, number));
}

Position LoopBuilder::sizes(Value tensor) {
  Position sizes;
  for (int64_t axis : llvm::seq(cast<ShapedType>(tensor.getType()).getRank()))
    sizes.push_back(scalar(builder.createOrFold<tensor::DimOp>(loc, tensor, axis)));
  return sizes;
}

Value LoopBuilder::empty(ArrayRef<Formula> sizes, Type elementType) {
  return tensor::EmptyOp::create(builder, loc, getAsOpFoldResult(State(sizes)), elementType);
}

Formula LoopBuilder::read(Value tensor, ArrayRef<Formula> at) {
  return scalar(tensor::ExtractOp::create(builder, loc, tensor, State(at)));
}

Value LoopBuilder::write(Value tensor, ArrayRef<Formula> at, Value element) {
  return tensor::InsertOp::create(builder, loc, element, tensor, State(at));
}

Value LoopBuilder::takeRows(Value tensor, Formula count, RankedTensorType type) {
  // No slice may start at the end of an axis, and an empty list has all of its rows.
  if (cast<ShapedType>(tensor.getType()).getDimSize(0) == 0)
    return builder.createOrFold<tensor::CastOp>(loc, type, tensor);
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(builder, loc, tensor);
  sizes.front() = Value(count);
  SmallVector<OpFoldResult> zeros(sizes.size(), builder.getIndexAttr(0));
  SmallVector<OpFoldResult> ones(sizes.size(), builder.getIndexAttr(1));
  Value rows = tensor::ExtractSliceOp::create(builder, loc, tensor, zeros, sizes, ones);
  return builder.createOrFold<tensor::CastOp>(loc, type, rows);
}

State LoopBuilder::forRange(Formula begin, Formula end, State state,
                            function_ref<State(Formula, State)> body) {
  return scf::ForOp::create(builder, loc, begin, end, index(1), state,
                            [&](OpBuilder &, Location, Value at, ValueRange carried) {
                              scf::YieldOp::create(builder, loc, body(scalar(at), carried));
                            })
      .getResults();
}

State LoopBuilder::forEach(ArrayRef<Formula> sizes, State state,
                           function_ref<State(Position, State)> body) {
  if (sizes.empty())
    return body({}, state);
  return forEach(sizes.drop_back(), state, [&](Position outer, State outerState) {
    return forRange(index(0), sizes.back(), outerState, [&](Formula last, State innerState) {
      outer.push_back(last);
      return body(outer, innerState);
    });
  });
}

State LoopBuilder::whileTrue(State state, function_ref<Formula(State)> condition,
                             function_ref<State(State)> body) {
  return scf::WhileOp::create(
             builder, loc, ValueRange(state).getTypes(), state,
             [&](OpBuilder &, Location, ValueRange carried) {
               scf::ConditionOp::create(builder, loc, condition(carried), carried);
             },
             [&](OpBuilder &, Location, ValueRange carried) {
               scf::YieldOp::create(builder, loc, body(carried));
             })
      .getResults();
}
