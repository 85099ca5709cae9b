#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace tensorc;

LogicalResult CheckOp::canonicalize(CheckOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

LogicalResult StretchOp::verify() {
  if (getAxes().size() != getSizes().size())
    return emitOpError("needs one size for each axis");
  for (int64_t axis : getAxes())
    if (axis < 0 || axis >= getType().getRank())
      return emitOpError("axis ") << axis << " is out of range";
  return success();
}

LogicalResult StretchOp::reifyResultShapes(OpBuilder &b, ReifiedRankedShapedTypeDims &shapes) {
  SmallVector<OpFoldResult> shape = tensor::getMixedSizes(b, getLoc(), getSource());
  for (auto [axis, size] : llvm::zip(getAxes(), getSizes()))
    shape[axis] = getType().isDynamicDim(axis) ? OpFoldResult(size)
                                               : b.getIndexAttr(getType().getDimSize(axis));
  shapes.push_back(shape);
  return success();
}
