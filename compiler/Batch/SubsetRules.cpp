// The batcher's rules for reading and writing parts of tensors. A position that all examples share
// gives a slice across the stack, and one that differs gives a gather or a scatter.
#include "compiler/Batch/Batcher.h"

#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;

Value Batcher::emitSubset(const Subset &subset) {
  if (isAnyStacked(subset.offsets) || isAnyStacked(subset.strides))
    return subset.isWrite() ? emitScatter(subset, getStack(subset.tensor), /*isWholeStacked=*/true)
                            : emitGather(subset);
  Sizes offsets = getShared(subset.offsets);
  Sizes sizes = getStackSizes(getShared(subset.sizes));
  Sizes strides = getShared(subset.strides);
  offsets.insert(offsets.begin(), b.getIndexAttr(0));
  strides.insert(strides.begin(), b.getIndexAttr(1));
  Value whole = getStack(subset.tensor);
  if (subset.getRank() == 0)
    return subset.isWrite() ? getStack(subset.part) : whole;
  if (subset.isWrite())
    return tensor::InsertSliceOp::create(b, getStack(subset.part), whole, offsets, sizes, strides);
  return tensor::ExtractSliceOp::create(b, getStackType(subset.part.getType()), whole, offsets,
                                        sizes, strides);
}

/// The position on the first `rank` axes of the accessed tensor, in a generic whose loops are the
/// examples and then the axes of the part.
SmallVector<Value> Batcher::getPosition(GenericBuilder &generic, const Subset &subset,
                                        int64_t rank) {
  SmallVector<Value> position;
  int64_t loop = 0;
  for (int64_t axis : llvm::seq(rank)) {
    position.push_back(read(generic, subset.offsets[axis]));
    if (subset.dropped[axis])
      continue;
    Value index = generic.getIndex(++loop);
    Value distance =
        arith::MulIOp::create(generic.body, index, read(generic, subset.strides[axis]));
    position.back() = arith::AddIOp::create(generic.body, position.back(), distance);
  }
  return position;
}

/// The sizes that the part has for the first `rank` axes of the accessed tensor.
static Sizes getPartSizes(const Subset &subset, int64_t rank) {
  Sizes sizes;
  for (int64_t axis : llvm::seq(rank))
    if (!subset.dropped[axis])
      sizes.push_back(subset.sizes[axis]);
  return sizes;
}

Value Batcher::emitGather(const Subset &read) {
  Sizes sizes = getStackSizes(getShared(getPartSizes(read, read.getRank())));
  GenericBuilder generic(b, sizes.size());
  SmallVector<Value> position = getPosition(generic, read, read.getRank());
  if (isStacked(read.tensor))
    position.insert(position.begin(), generic.getIndex(0));
  Value element = tensor::ExtractOp::create(generic.body, getCounterpart(read.tensor), position);
  return generic.finishMap(sizes, element);
}

/// Finishes a generic that has loops of `sizes`, and a last one that picks among `coordinates`.
Value Batcher::emitCoordinates(GenericBuilder &generic, Sizes sizes, ArrayRef<Value> coordinates) {
  Value which = generic.getIndex(std::ssize(sizes));
  Value chosen = coordinates[0];
  for (int64_t axis : llvm::seq<int64_t>(1, std::ssize(coordinates))) {
    Value isThis = arith::CmpIOp::create(generic.body, arith::CmpIPredicate::eq, which,
                                         arith::ConstantIndexOp::create(b, axis));
    chosen = arith::SelectOp::create(generic.body, isThis, coordinates[axis], chosen);
  }
  sizes.push_back(b.getIndexAttr(std::ssize(coordinates)));
  return generic.finishMap(sizes, chosen);
}

Value Batcher::emitScatter(const Subset &write, Value whole, bool isWholeStacked) {
  // Trailing axes that are written whole need no coordinates.
  auto type = cast<RankedTensorType>(write.tensor.getType());
  auto isSpanned = [&](int64_t axis) {
    return !write.dropped[axis] && dims.get(write.offsets[axis]) == 0 &&
           dims.get(write.strides[axis]) == 1 &&
           dims.get(write.sizes[axis]) == dims.getSize(write.tensor, axis) &&
           type.isDynamicDim(axis) == isa<Value>(write.sizes[axis]);
  };
  int64_t rank = write.getRank();
  while (rank > 1 && isSpanned(rank - 1))
    --rank;

  Sizes sizes = getStackSizes(getShared(getPartSizes(write, rank)));
  GenericBuilder generic(b, sizes.size() + 1);
  SmallVector<Value> position = getPosition(generic, write, rank);
  if (isWholeStacked)
    position.insert(position.begin(), generic.getIndex(0));
  Value indices = emitCoordinates(generic, sizes, position);
  return ScatterOp::create(b, whole.getType(), arith::AtomicRMWKind::assign, getStack(write.part),
                           indices, whole);
}

Value Batcher::emitWrites(const Subset &write, Value whole) {
  return emitScatter(write, whole, /*isWholeStacked=*/false);
}

/// The example's number becomes the first coordinate.
Value Batcher::emitScatterOp(ScatterOp op) {
  Value indices = getCounterpart(op.getIndices());
  Sizes sizes = getSizes(b, indices);
  if (!isStacked(op.getIndices()))
    sizes = getStackSizes(sizes);
  GenericBuilder generic(b, sizes.size());
  sizes.pop_back();
  SmallVector<Value> position = {convert(generic.body, generic.getIndex(0), b.getI64Type())};
  AffineMap rows = generic.getLeadingMap(sizes.size());
  if (!isStacked(op.getIndices()))
    rows = rows.dropResult(0);
  for (int64_t axis : llvm::seq(op.getIndices().getType().getShape().back()))
    position.push_back(generic.addInput(
        indices, rows.insertResult(b.getAffineConstantExpr(axis), rows.getNumResults())));
  Value coordinates = emitCoordinates(generic, sizes, position);
  Value whole = getStack(op.getInit());
  return ScatterOp::create(b, whole.getType(), op.getKind(), getStack(op.getUpdates()), coordinates,
                           whole);
}
