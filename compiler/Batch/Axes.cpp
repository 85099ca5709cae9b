#include "compiler/Batch/Axes.h"

#include "compiler/Batch/GenericBuilder.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace tensorc;

static int64_t getRank(Value tensor) { return cast<RankedTensorType>(tensor.getType()).getRank(); }

Sizes tensorc::getSizes(ImplicitLocOpBuilder &b, Value value) {
  return isa<TensorType>(value.getType()) ? tensor::getMixedSizes(b, b.getLoc(), value) : Sizes();
}

Type tensorc::getStoredType(Type type) {
  return type.isIndex() ? IntegerType::get(type.getContext(), 64) : getElementTypeOrSelf(type);
}

Value tensorc::convert(ImplicitLocOpBuilder &b, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (isa<TensorType>(type))
    return tensor::CastOp::create(b, type, value);
  return arith::IndexCastOp::create(b, type, value);
}

Value tensorc::createFill(ImplicitLocOpBuilder &b, Value scalar, ArrayRef<OpFoldResult> sizes) {
  Value empty = tensor::EmptyOp::create(b, sizes, scalar.getType());
  return linalg::FillOp::create(b, scalar, empty).getResult(0);
}

Value tensorc::createZeros(ImplicitLocOpBuilder &b, Type type, ValueRange dynamicSizes) {
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(getElementTypeOrSelf(type)));
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return zero;
  SmallVector<Value> sizes = dynamicSizes;
  sizes.resize(tensor.getNumDynamicDims(), arith::ConstantIndexOp::create(b, 0));
  return createFill(b, zero, getMixedValues(tensor.getShape(), sizes, b));
}

Value tensorc::moveAxis(ImplicitLocOpBuilder &b, Value tensor, int64_t from, int64_t to) {
  if (from == to)
    return tensor;
  auto order = llvm::to_vector(llvm::seq(getRank(tensor)));
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  Sizes sizes = getSizes(b, tensor);
  applyPermutationToVector(sizes, order);
  Value empty = tensor::EmptyOp::create(b, sizes, getElementTypeOrSelf(tensor));
  return linalg::TransposeOp::create(b, tensor, empty, order)->getResult(0);
}

Value tensorc::reverseAxis(ImplicitLocOpBuilder &b, Value tensor, int64_t axis) {
  Sizes sizes = getSizes(b, tensor);
  Value last =
      b.createOrFold<arith::SubIOp>(getValueOrCreateConstantIndexOp(b, b.getLoc(), sizes[axis]),
                                    arith::ConstantIndexOp::create(b, 1));
  GenericBuilder generic(b, sizes.size());
  SmallVector<Value> indices;
  for (int64_t loop : llvm::seq(getRank(tensor)))
    indices.push_back(generic.getIndex(loop));
  indices[axis] = arith::SubIOp::create(generic.body, last, indices[axis]);
  return generic.finishMap(sizes, tensor::ExtractOp::create(generic.body, tensor, indices));
}

/// Groups of one axis each, but for that of `count` axes from `axis` on.
static SmallVector<ReassociationIndices> groupAxes(int64_t rank, int64_t axis, int64_t count) {
  SmallVector<ReassociationIndices> groups;
  for (int64_t next : llvm::seq(rank)) {
    if (next <= axis || next >= axis + count)
      groups.emplace_back();
    groups.back().push_back(next);
  }
  return groups;
}

SmallVector<ReassociationIndices> tensorc::groupDroppedAxes(const llvm::SmallBitVector &dropped) {
  SmallVector<ReassociationIndices> groups;
  ReassociationIndices pending;
  for (int64_t axis : llvm::seq<int64_t>(dropped.size())) {
    pending.push_back(axis);
    if (!dropped[axis])
      groups.push_back(std::exchange(pending, {}));
  }
  if (!groups.empty())
    llvm::append_range(groups.back(), pending);
  return groups;
}

Value tensorc::mergeAxes(ImplicitLocOpBuilder &b, Value tensor, int64_t axis) {
  return tensor::CollapseShapeOp::create(b, tensor, groupAxes(getRank(tensor), axis, 2));
}

Value tensorc::splitAxis(ImplicitLocOpBuilder &b, Value tensor, int64_t axis,
                         ArrayRef<OpFoldResult> parts) {
  Sizes sizes = getSizes(b, tensor);
  sizes.insert(sizes.erase(sizes.begin() + axis), parts.begin(), parts.end());
  auto type =
      RankedTensorType::get(decomposeMixedValues(sizes).first, getElementTypeOrSelf(tensor));
  auto groups = groupAxes(type.getRank(), axis, std::ssize(parts));
  // An axis must be static just when all its parts are.
  Value source = convert(b, tensor, tensor::CollapseShapeOp::inferCollapsedType(type, groups));
  return tensor::ExpandShapeOp::create(b, type, source, groups, sizes);
}

/// The box that spans `tensor`, but for `count` entries of `axis` from `first` on.
static SmallVector<Range> getRanges(ImplicitLocOpBuilder &b, Value tensor, int64_t axis,
                                    OpFoldResult first, OpFoldResult count) {
  SmallVector<Range> ranges;
  for (OpFoldResult size : getSizes(b, tensor))
    ranges.push_back({b.getIndexAttr(0), size, b.getIndexAttr(1)});
  ranges[axis].offset = first;
  ranges[axis].size = count;
  return ranges;
}

Value tensorc::extractEntry(ImplicitLocOpBuilder &b, Value tensor, int64_t axis,
                            OpFoldResult position, Type type) {
  if (!isa<TensorType>(type)) {
    Value index = getValueOrCreateConstantIndexOp(b, b.getLoc(), position);
    return convert(b, tensor::ExtractOp::create(b, tensor, index), type);
  }
  auto [offsets, sizes, strides] =
      getOffsetsSizesAndStrides(getRanges(b, tensor, axis, position, b.getIndexAttr(1)));
  RankedTensorType entry =
      RankedTensorType::Builder(cast<RankedTensorType>(tensor.getType())).dropDim(axis);
  return convert(b, tensor::ExtractSliceOp::create(b, entry, tensor, offsets, sizes, strides),
                 type);
}

Value tensorc::insertEntry(ImplicitLocOpBuilder &b, Value entry, Value tensor, Value position) {
  if (!isa<TensorType>(entry.getType()))
    return tensor::InsertOp::create(b, convert(b, entry, getElementTypeOrSelf(tensor)), tensor,
                                    position);
  return tensor::InsertSliceOp::create(b, entry, tensor,
                                       getRanges(b, tensor, 0, position, b.getIndexAttr(1)));
}

Value tensorc::extractRange(ImplicitLocOpBuilder &b, Value tensor, int64_t axis, OpFoldResult first,
                            OpFoldResult count) {
  return tensor::ExtractSliceOp::create(b, tensor, getRanges(b, tensor, axis, first, count));
}

Value tensorc::insertRange(ImplicitLocOpBuilder &b, Value part, Value tensor, int64_t axis,
                           OpFoldResult first) {
  OpFoldResult count = tensor::getMixedSize(b, b.getLoc(), part, axis);
  return tensor::InsertSliceOp::create(b, part, tensor, getRanges(b, part, axis, first, count));
}
