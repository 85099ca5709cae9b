// Turns the counters, indices and conditions of loops from tensors of one element into scalars, so
// that the analysis of indices sees through them, and a loop that stays launches no kernel for
// them.
//
//   %next = linalg.add ins(%k, %two : tensor<i64>)    =>    %next = arith.addi %k, %c2 : i64
//
// A rewritten op leaves a tensor.from_elements, which folds away where its users are rewritten too.

#include "compiler/Batch/Simplify.h"
#include "compiler/Batch/Subset.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Raise/Passes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace tensorc {
#define GEN_PASS_DEF_SCALARIZEINDICESPASS
#include "compiler/Raise/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

static bool hasOneElement(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && tensor.getNumElements() == 1;
}

static bool isLoneInteger(Type type) {
  return hasOneElement(type) && getElementTypeOrSelf(type).isInteger();
}

static Value extractOnlyElement(ImplicitLocOpBuilder &b, Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return value;
  SmallVector<Value> zeros(type.getRank(), arith::ConstantIndexOp::create(b, 0));
  return b.createOrFold<tensor::ExtractOp>(value, zeros);
}

static Value inlineBody(ImplicitLocOpBuilder &b, linalg::LinalgOp op) {
  if (llvm::any_of(op->getOperandTypes(),
                   [](Type type) { return isa<ShapedType>(type) && !hasOneElement(type); }) ||
      !llvm::all_of(op.getBlock()->without_terminator(), [](Operation &nested) {
        return isa<linalg::IndexOp, tensor::ExtractOp>(nested) ||
               isa<arith::ArithDialect>(nested.getDialect());
      }))
    return {};
  IRMapping elements;
  for (auto [argument, operand] : llvm::zip(op.getBlock()->getArguments(), op->getOperands())) {
    if (argument.use_empty())
      continue;
    auto fill = operand.getDefiningOp<linalg::FillOp>();
    bool isFilled = fill && fill.value().getType() == argument.getType();
    elements.map(argument, isFilled ? fill.value() : extractOnlyElement(b, operand));
  }
  for (Operation &nested : op.getBlock()->without_terminator()) {
    if (isa<linalg::IndexOp>(nested))
      elements.map(nested.getResult(0), arith::ConstantIndexOp::create(b, 0));
    else
      b.clone(nested, elements);
  }
  return elements.lookupOrDefault(op.getBlock()->getTerminator()->getOperand(0));
}

/// The only element of the op's result, computed without the op; null if that cannot be done.
static Value computeElement(ImplicitLocOpBuilder &b, Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return inlineBody(b, structured);
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return tensor::ExtractOp::create(
        b, slice.getSource(),
        getValueOrCreateConstantIndexOp(b, b.getLoc(), slice.getMixedOffsets()));
  if (isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
    return extractOnlyElement(b, op->getOperand(0));
  return {};
}

/// Makes scalars of one position of a loop: the operands that feed it, and the values it gives.
static void carryAsScalar(ArrayRef<OpOperand *> sources, ArrayRef<Value> targets) {
  for (OpOperand *source : sources) {
    ImplicitLocOpBuilder b(source->get().getLoc(), source->getOwner());
    source->set(extractOnlyElement(b, source->get()));
  }
  for (Value target : targets) {
    ImplicitLocOpBuilder b(target.getLoc(), target.getContext());
    b.setInsertionPointAfterValue(target);
    Type type = target.getType();
    target.setType(getElementTypeOrSelf(type));
    auto tensor = tensor::FromElementsOp::create(b, type, target);
    target.replaceAllUsesExcept(tensor, tensor);
  }
}

static void scalarizeCarried(LoopLikeOpInterface loop) {
  auto whileLoop = dyn_cast<scf::WhileOp>(*loop);
  for (BlockArgument carried : loop.getRegionIterArgs()) {
    if (!isLoneInteger(carried.getType()))
      continue;
    SmallVector<Value> targets = {carried};
    if (!whileLoop)
      targets.push_back(loop.getTiedLoopResult(carried));
    carryAsScalar({loop.getTiedLoopInit(carried), loop.getTiedLoopYieldedValue(carried)}, targets);
  }
  if (!whileLoop)
    return;
  for (auto [source, argument, result] :
       llvm::zip_equal(whileLoop.getConditionOp().getArgsMutable(), whileLoop.getAfterArguments(),
                       whileLoop.getResults()))
    if (isLoneInteger(result.getType()))
      carryAsScalar(&source, {argument, result});
}

namespace {
struct ScalarizeIndicesPass : tensorc::impl::ScalarizeIndicesPassBase<ScalarizeIndicesPass> {
  void runOnOperation() override {
    SmallVector<Operation *> loops = findLoops(getOperation());
    if (loops.empty())
      return markAllAnalysesPreserved();
    for (Operation *loop : loops)
      scalarizeCarried(cast<LoopLikeOpInterface>(loop));
    getOperation().walk([](Operation *op) {
      if (op->getNumResults() != 1 || !isLoneInteger(op->getResult(0).getType()))
        return;
      ImplicitLocOpBuilder b(op->getLoc(), op);
      if (Value element = computeElement(b, op)) {
        op->replaceAllUsesWith(
            tensor::FromElementsOp::create(b, op->getResult(0).getType(), element));
        op->erase();
      }
    });
    cleanUp(getOperation());
  }
};
} // namespace
