#include "compiler/Fold/StridedArray.h"

#include "compiler/Fold/Cells.h"
#include "compiler/Support/Constants.h"

#include <numeric>

using namespace tensorc;

bool tensorc::advance(MutableArrayRef<int64_t> position, ArrayRef<int64_t> sizes) {
  for (size_t axis = position.size(); axis-- > 0;) {
    if (++position[axis] < sizes[axis])
      return true;
    position[axis] = 0;
  }
  return false;
}

int64_t tensorc::getOffset(ArrayRef<int64_t> position, ArrayRef<int64_t> strides) {
  return std::inner_product(position.begin(), position.end(), strides.begin(), int64_t(0));
}

static SmallVector<int64_t> getDenseStrides(ArrayRef<int64_t> shape) {
  SmallVector<int64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

static bool isDense(const StridedArray &array) {
  for (auto [size, stride, dense] :
       llvm::zip(array.shape, array.strides, getDenseStrides(array.shape)))
    if (size != 1 && stride != dense)
      return false;
  return true;
}

namespace {
/// The memory behind an array that `allocate` made.
struct Storage {
  void operator()(const void *bytes) const { std::free(const_cast<void *>(bytes)); }
  int64_t elementCount;
};
} // namespace

StridedArray StridedArray::allocate(Type elementType, ArrayRef<int64_t> shape) {
  StridedArray array{elementType, llvm::to_vector(shape), getDenseStrides(shape)};
  int64_t count = array.getElementCount();
  array.data = static_cast<char *>(llvm::safe_calloc(count, getElementBytes(elementType)));
  array.owner = std::shared_ptr<const void>(array.data, Storage{count});
  return array;
}

StridedArray StridedArray::view(TypedAttr constant) {
  if (!isa<ShapedType>(constant.getType()))
    return view(DenseElementsAttr::get(RankedTensorType::get({}, constant.getType()), constant));
  auto elements = cast<ElementsAttr>(constant);
  ArrayRef<int64_t> shape = elements.getShapedType().getShape();
  if (auto splat = dyn_cast<SplatElementsAttr>(constant); splat && splat.size() > 1)
    return view(splat.getSplatValue<TypedAttr>()).splat(shape);
  auto data = std::make_shared<ConstantData>(*ConstantData::get(elements));
  return {elements.getElementType(), llvm::to_vector(shape), getDenseStrides(shape),
          const_cast<char *>(data->getBytes().data()), data};
}

int64_t StridedArray::getElementCount() const { return ShapedType::getNumElements(shape); }

StridedArray StridedArray::slice(ArrayRef<int64_t> offsets, ArrayRef<int64_t> sizes,
                                 ArrayRef<int64_t> steps) const {
  StridedArray part = *this;
  part.shape.assign(sizes.begin(), sizes.end());
  if (part.getElementCount() > 0)
    part.data += getOffset(offsets, strides) * getElementBytes(elementType);
  for (auto [stride, step] : llvm::zip(part.strides, steps))
    stride *= step;
  return part;
}

StridedArray StridedArray::splat(ArrayRef<int64_t> sizes) const {
  return {elementType, llvm::to_vector(sizes), SmallVector<int64_t>(sizes.size(), 0), data, owner};
}

StridedArray StridedArray::reshape(ArrayRef<int64_t> sizes) const {
  if (shape == sizes)
    return *this;
  if (llvm::all_of(strides, [](int64_t stride) { return stride == 0; }))
    return splat(sizes);
  StridedArray dense = isDense(*this) ? *this : clone();
  return {elementType, llvm::to_vector(sizes), getDenseStrides(sizes), dense.data, dense.owner};
}

StridedArray StridedArray::clone() const {
  StridedArray copy = allocate(elementType, shape);
  copy.assign(*this);
  return copy;
}

void StridedArray::assign(const StridedArray &source) const {
  int64_t bytes = getElementBytes(elementType);
  if (getElementCount() == 0)
    return;
  if (isDense(*this) && isDense(source))
    return copyStrided(data, 1, source.data, 1, getElementCount(), bytes);
  // Runs follow the last axis, unless it is so short that starting a run costs more than it.
  size_t axis = shape.back() >= 16 ? shape.size() - 1 : llvm::max_element(shape) - shape.begin();
  SmallVector<int64_t> starts = shape;
  starts[axis] = 1;
  SmallVector<int64_t> position(shape.size(), 0);
  do {
    copyStrided(data + getOffset(position, strides) * bytes, strides[axis],
                source.data + getOffset(position, source.strides) * bytes, source.strides[axis],
                shape[axis], bytes);
  } while (advance(position, starts));
}

TypedAttr StridedArray::toAttribute(Type type, StringRef name) const {
  auto *storage = std::get_deleter<Storage>(owner);
  bool isWholeStorage = storage && storage->elementCount == getElementCount() && isDense(*this);
  StridedArray dense = isWholeStorage ? *this : clone();
  TypedAttr tensor = createConstant(
      RankedTensorType::get(shape, elementType), name,
      ArrayRef(dense.data, getElementCount() * getElementBytes(elementType)), dense.owner);
  return isa<ShapedType>(type) ? tensor
                               : cast<DenseElementsAttr>(tensor).getSplatValue<TypedAttr>();
}
