// Brings every structured op to the one form that the rest of the stage handles:
//
//  - It is a linalg.generic, or a linalg.transpose, which layout propagation wants to see.
//  - Its inputs are tensors that are not uniform. Scalars and splats are captured by the body.
//  - It starts from a tensor.empty, unless it is a reduction.
//  - Loops of one trip do not appear in sums, so that a 1x1 convolution is a plain contraction.
//
// A stretch becomes a branch that passes its source on when no size differs.

#include "compiler/Dialect/Ops.h"
#include "compiler/Fuse/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "compiler/Support/Refusal.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/IR/Matchers.h"

namespace tensorc {
#define GEN_PASS_DEF_GENERALIZEPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

/// A generic that reads `source` at index 0 on each stretched axis whose size is 1.
static Value createStretchedCopy(OpBuilder &b, StretchOp op) {
  Location loc = op.getLoc();
  ReifiedRankedShapedTypeDims shapes;
  (void)op.reifyResultShapes(b, shapes);
  Value init = tensor::EmptyOp::create(b, loc, shapes[0], op.getType().getElementType());
  Value one = arith::ConstantIndexOp::create(b, loc, 1);
  SmallVector<Value> steps(op.getType().getRank(), one);
  for (int64_t axis : op.getAxes()) {
    Value size = tensor::DimOp::create(b, loc, op.getSource(), axis);
    steps[axis] = arith::MinSIOp::create(b, loc, arith::SubIOp::create(b, loc, size, one), one);
  }
  Value copy = createGenericFill(b, loc, one, init);
  OpBuilder body = OpBuilder::atBlockBegin(copy.getDefiningOp<GenericOp>().getBody());
  SmallVector<Value> indices;
  for (auto [axis, step] : llvm::enumerate(steps))
    indices.push_back(
        body.createOrFold<arith::MulIOp>(loc, linalg::IndexOp::create(body, loc, axis), step));
  body.getBlock()->getTerminator()->setOperand(
      0, tensor::ExtractOp::create(body, loc, op.getSource(), indices));
  return b.createOrFold<tensor::CastOp>(loc, op.getType(), copy);
}

static void lowerStretch(RewriterBase &rewriter, StretchOp op) {
  Location loc = op.getLoc();
  if (!tensor::CastOp::areCastCompatible(op.getSource().getType(), op.getType()))
    return rewriter.replaceOp(op, createStretchedCopy(rewriter, op));
  Value same = arith::ConstantIntOp::create(rewriter, loc, 1, 1);
  for (auto [axis, size] : llvm::zip(op.getAxes(), op.getSizes())) {
    Value own = tensor::DimOp::create(rewriter, loc, op.getSource(), axis);
    Value equal = arith::CmpIOp::create(rewriter, loc, arith::CmpIPredicate::eq, own, size);
    same = rewriter.createOrFold<arith::AndIOp>(loc, equal, same);
  }
  auto branch = scf::IfOp::create(
      rewriter, loc, same,
      [&](OpBuilder &b, Location) {
        scf::YieldOp::create(b, loc,
                             b.createOrFold<tensor::CastOp>(loc, op.getType(), op.getSource()));
      },
      [&](OpBuilder &b, Location) { scf::YieldOp::create(b, loc, createStretchedCopy(b, op)); });
  rewriter.replaceOp(op, branch);
}

/// The scalar that every element of an operand equals, or null.
static Value getUniformValue(OpBuilder &b, Value operand) {
  if (!isa<ShapedType>(operand.getType()))
    return operand;
  if (SplatElementsAttr splat; matchPattern(operand, m_Constant(&splat)))
    return arith::ConstantOp::create(b, operand.getLoc(), splat.getSplatValue<TypedAttr>());
  if (auto elements = operand.getDefiningOp<tensor::FromElementsOp>())
    return llvm::all_equal(elements.getElements()) && elements.getNumOperands() != 0
               ? elements.getOperand(0)
               : Value();
  if (isa_and_nonnull<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(operand.getDefiningOp()))
    return getUniformValue(b, operand.getDefiningOp()->getOperand(0));
  return getFillValue(operand);
}

static void dropUnitLoopsFromWindows(GenericOp op) {
  for (OpOperand *input : op.getDpsInputOperands()) {
    AffineMap map = op.getMatchingIndexingMap(input);
    AffineMap simpler = dropUnitReductions(op, map);
    if (isWindow(map) && canSetMap(*input, simpler))
      setOperand(*input, input->get(), simpler);
  }
}

static void normalize(RewriterBase &rewriter, GenericOp op) {
  rewriter.setInsertionPoint(op);
  dropUnitLoopsFromWindows(op);
  Block *body = op.getBody();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (int64_t i = op.getNumDpsInputs() - 1; i >= 0; --i) {
    OpOperand &input = op->getOpOperand(i);
    Value scalar = getUniformValue(rewriter, input.get());
    if (!scalar || !canSetMap(input, AffineMap::get(op.getNumLoops(), 0, op.getContext())))
      continue;
    body->getArgument(i).replaceAllUsesWith(scalar);
    body->eraseArgument(i);
    op.getInputsMutable().erase(i);
    maps.erase(maps.begin() + i);
    op.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
  }
  for (int64_t i = 0; i < op.getNumDpsInits(); ++i) {
    Value init = op.getOutputs()[i];
    if (init.getDefiningOp<tensor::EmptyOp>())
      continue;
    if (!isElementwise(op)) {
      if (Value scalar = getUniformValue(rewriter, init))
        op.setDpsInitOperand(i, createGenericFill(rewriter, op.getLoc(), scalar,
                                                  createEmptyLike(rewriter, op.getLoc(), init)));
      continue;
    }
    if (BlockArgument old = op.getRegionOutputArgs()[i]; !old.use_empty()) {
      int64_t position = op.getNumDpsInputs();
      maps.insert(maps.begin() + position, AffineMap(maps[position + i]));
      old.replaceAllUsesWith(body->insertArgument(position, old.getType(), old.getLoc()));
      op.getInputsMutable().append(init);
      op.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
    }
    op.setDpsInitOperand(i, createEmptyLike(rewriter, op.getLoc(), init));
  }
  // Constants are captured too, so that a fill is recognised by its yield alone.
  for (auto constant : llvm::make_early_inc_range(body->getOps<arith::ConstantOp>()))
    constant->moveBefore(op);
}

static LogicalResult checkResultMaps(GenericOp op) {
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  for (OpOperand &init : op.getDpsInitsMutable()) {
    AffineMap map = op.getMatchingIndexingMap(&init);
    bool isValid = map.isProjectedPermutation(/*allowZeroInResults=*/true);
    for (auto [loop, size] : llvm::enumerate(op.getStaticLoopRanges()))
      isValid &=
          size == 1 || map.isFunctionOfDim(loop) == linalg::isParallelIterator(iterators[loop]);
    if (!isValid)
      return refuse(op.getLoc())
             << "each result must have an axis for each parallel loop, and no other";
  }
  return success();
}

/// Rewrites an input whose map divides or wraps, which has no strides, as a tensor.extract.
static void gatherNonlinearInputs(GenericOp op) {
  for (OpOperand *input : op.getDpsInputOperands()) {
    AffineMap map = op.getMatchingIndexingMap(input);
    if (isLinearMap(map))
      continue;
    ImplicitLocOpBuilder b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), op.getBody());
    SmallVector<Value> loops;
    for (unsigned loop : llvm::seq(op.getNumLoops()))
      loops.push_back(linalg::IndexOp::create(b, loop));
    SmallVector<Value> indices;
    SmallVector<AffineExpr> linear;
    for (auto [axis, expr] : llvm::enumerate(map.getResults())) {
      indices.push_back(affine::AffineApplyOp::create(b, map.getSubMap(axis), loops));
      linear.push_back(isLinear(expr) ? expr : b.getAffineConstantExpr(0));
    }
    op.getMatchingBlockArgument(input).replaceAllUsesWith(
        tensor::ExtractOp::create(b, input->get(), indices));
    setOperand(*input, input->get(), AffineMap::get(op.getNumLoops(), 0, linear, b.getContext()));
  }
}

/// Lets each product that a reduction adds to its sum fuse with that addition. This comes before
/// ops are merged, so the product of one node is never fused into another: `a*a - a*a` would leave
/// the rounding error of one of the two.
static void fuseAccumulations(GenericOp op) {
  if (op.getNumReductionLoops() == 0)
    return;
  for (BlockArgument sum : op.getRegionOutputArgs())
    for (OpOperand &use : sum.getUses()) {
      auto add = dyn_cast<arith::AddFOp>(use.getOwner());
      auto product =
          add ? add->getOperand(1 - use.getOperandNumber()).getDefiningOp<arith::MulFOp>()
              : nullptr;
      if (product && product->hasOneUse()) {
        add.setFastmath(arith::FastMathFlags::contract);
        product.setFastmath(arith::FastMathFlags::contract);
      }
    }
}

namespace {
struct GeneralizePass : tensorc::impl::GeneralizePassBase<GeneralizePass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (Operation *op : collect(getOperation())) {
      rewriter.setInsertionPoint(op);
      if (auto stretch = dyn_cast<StretchOp>(op))
        lowerStretch(rewriter, stretch);
      else if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op))
        rewriter.replaceOp(op, *softmax.decomposeOperation(rewriter));
    }
    for (linalg::LinalgOp op : collect<linalg::LinalgOp>(getOperation())) {
      Blame blame(op.getLoc());
      if (!op.hasPureTensorSemantics()) {
        op.emitError("linalg ops must work on tensors, not buffers");
        return signalPassFailure();
      }
      if (isa<linalg::TransposeOp>(op))
        continue;
      GenericOp generic = generalize(rewriter, op);
      if (failed(checkResultMaps(generic)))
        return signalPassFailure();
      gatherNonlinearInputs(generic);
      fuseAccumulations(generic);
      normalize(rewriter, generic);
    }
    eraseDeadOps(getOperation());
  }
};
} // namespace
