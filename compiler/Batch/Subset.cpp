#include "compiler/Batch/Subset.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;

static Subset describeElement(Operation *op, Value tensor, Value element, ValueRange indices) {
  Sizes ones(indices.size(), Builder(op).getIndexAttr(1));
  return {op,
          tensor,
          element,
          llvm::to_vector_of<OpFoldResult>(indices),
          ones,
          ones,
          llvm::SmallBitVector(indices.size(), true)};
}

template <typename SliceOp>
static Subset describeSlice(SliceOp op, Value tensor, Value part) {
  return {op,
          tensor,
          part,
          op.getMixedOffsets(),
          op.getMixedSizes(),
          op.getMixedStrides(),
          op.getDroppedDims()};
}

std::optional<Subset> Subset::match(Operation *op) {
  if (auto read = dyn_cast<tensor::ExtractOp>(op))
    return describeElement(op, read.getTensor(), read.getResult(), read.getIndices());
  if (auto write = dyn_cast<tensor::InsertOp>(op))
    return describeElement(op, write.getDest(), write.getScalar(), write.getIndices());
  if (auto read = dyn_cast<tensor::ExtractSliceOp>(op))
    return describeSlice(read, read.getSource(), read.getResult());
  if (auto write = dyn_cast<tensor::InsertSliceOp>(op))
    return describeSlice(write, write.getDest(), write.getSource());
  return std::nullopt;
}
