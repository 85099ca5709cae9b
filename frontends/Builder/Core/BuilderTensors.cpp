// The builder's ways to make tensors, and to get at their elements.
#include "compiler/Support/Constants.h"
#include "frontends/Builder/Core/Builder.h"
#include "frontends/Builder/Core/Magnitude.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

namespace tensorc {

/// Enough for two entries an axis at rank 8, as the amounts of a pad have.
static constexpr int64_t smallElementLimit = 16;

/// A size can be negative only after an error has been recorded.
static Shape simplifyShape(Builder &b, ArrayRef<Dim> shape) {
  Shape simple;
  for (const Dim &size : shape) {
    Dim dim = b.simplify(size);
    simple.push_back(dim.isConstant() ? max(dim, 0) : dim);
  }
  return simple;
}

RankedTensorType Builder::getTensorType(ArrayRef<Dim> shape, Type elementType) {
  return RankedTensorType::get(
      llvm::map_to_vector(simplifyShape(*this, shape), std::mem_fn(&Dim::getStaticSize)),
      getStorageType(elementType));
}

Value Builder::castShape(Value value, Type type) {
  return value.getType() == type ? value : emit<tensor::CastOp>(type, value);
}

Tensor Builder::wrap(Value value, Type elementType, ArrayRef<Dim> shape) {
  Tensor tensor{value, elementType, simplifyShape(*this, shape)};
  (void)checkSize(tensor);
  RankedTensorType type =
      tensor.getType().clone(llvm::map_to_vector(tensor.shape, std::mem_fn(&Dim::getStaticSize)));
  tensor.value = castShape(value, type);
  return tensor;
}

Tensor Builder::wrap(Value value, Type elementType) {
  Tensor tensor{value, elementType};
  for (auto [axis, size] : llvm::enumerate(tensor.getType().getShape()))
    tensor.shape.push_back(
        ShapedType::isStatic(size) ? Dim(size) : Dim::symbol({.source = value, .axis = axis}));
  return tensor;
}

Tensor Builder::simplify(const Tensor &tensor) {
  Tensor simple = wrap(tensor.value, tensor.elementType, tensor.shape);
  simple.elements = tensor.elements;
  if (simple.elements)
    for (Dim &element : *simple.elements)
      element = simplify(element);
  return simple;
}

Tensor Builder::empty(ArrayRef<Dim> shape, Type elementType) {
  Tensor tensor{{}, elementType, simplifyShape(*this, shape)};
  (void)checkSize(tensor);
  tensor.value = emit<tensor::EmptyOp>(getMixed(tensor.shape), getStorageType(elementType));
  return tensor;
}

Tensor Builder::full(ArrayRef<Dim> shape, Type elementType, const Scalar &value) {
  Value element = scalar(value, elementType).getValue();
  Tensor tensor = empty(shape, elementType);
  if (!tensor.isStaticallyEmpty())
    tensor.value = emit<linalg::FillOp>(element, tensor.value).getResult(0);
  return tensor;
}

static APInt readElement(ArrayRef<char> bytes, Type storage, int64_t position) {
  int64_t size = getElementBytes(storage);
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + position * size, size);
  return isBool(storage) ? APInt(1, bits != 0) : APInt(storage.getIntOrFloatBitWidth(), bits);
}

Tensor Builder::constant(TypedAttr attribute, Type elementType) {
  Tensor tensor = wrap(emit<arith::ConstantOp>(attribute), elementType);
  if (isSymbolic(elementType) && isSmall(tensor.shape)) {
    FailureOr<Shape> elements = getDims(tensor, "a constant");
    tensor.elements.emplace(elements->begin(), elements->end());
  }
  return tensor;
}

Tensor Builder::fromScalars(ArrayRef<Dim> shape, Type elementType, ArrayRef<Scalar> elements) {
  Tensor tensor{{}, elementType, simplifyShape(*this, shape)};
  if (isSymbolic(elementType) && isSmall(tensor.shape))
    tensor.elements.emplace();
  SmallVector<Value> operands;
  SmallVector<Attribute> constants;
  for (const Scalar &element : elements) {
    Scalar typed = scalar(element, elementType);
    operands.push_back(typed.getValue());
    if (tensor.elements) {
      tensor.elements->push_back(toDim(typed));
      known.symbols.try_emplace({operands.back(), 0}, tensor.elements->back());
    }
    if (Attribute constant; matchPattern(operands.back(), m_Constant(&constant)))
      constants.push_back(constant);
  }
  RankedTensorType type = getTensorType(tensor.shape, elementType);
  if (constants.size() == operands.size())
    tensor.value = emit<arith::ConstantOp>(DenseElementsAttr::get(type, constants));
  else
    tensor.value = emit<tensor::FromElementsOp>(type, operands);
  return tensor;
}

Tensor Builder::fromDims(ArrayRef<Dim> elements) {
  return fromScalars({elements.size()}, getI64Type(), Scalars(elements.begin(), elements.end()));
}

Tensor Builder::getShapeTensor(ArrayRef<Dim> sizes) {
  for (const Dim &size : sizes)
    assume(le(0, size));
  return fromDims(sizes);
}

bool Builder::isSmall(ArrayRef<Dim> shape) {
  auto isShort = [](const Dim &size) {
    return size.isConstant() && Bounds{0, smallElementLimit}.contains(*size.getConstant());
  };
  return llvm::all_of(shape, isShort) && isShort(product(shape));
}

bool Builder::isKnown(const Tensor &tensor) {
  return tensor.elements ||
         (isSmall(tensor.shape) && (tensor.isStaticallyEmpty() || getConstantTensor(tensor.value) ||
                                    tensor.value.getDefiningOp<tensor::FromElementsOp>()));
}

/// The element at a row-major position, if it is at hand.
static std::optional<Scalar> findElement(Builder &b, const Tensor &tensor, int64_t position) {
  if (tensor.elements)
    return b.scalar((*tensor.elements)[position], tensor.elementType);
  if (auto list = tensor.value.getDefiningOp<tensor::FromElementsOp>())
    return Scalar(b, list.getElements()[position], tensor.elementType);
  ElementsAttr constant = getConstantTensor(tensor.value);
  if (!constant)
    return std::nullopt;
  Type storage = constant.getElementType();
  TypedAttr element;
  if (auto dense = dyn_cast<DenseElementsAttr>(constant)) {
    element = cast<TypedAttr>(dense.getValues<Attribute>()[position]);
  } else {
    APInt bits = readElement(ConstantData::get(constant)->getBytes(), storage, position);
    if (auto real = dyn_cast<FloatType>(storage))
      element = FloatAttr::get(storage, APFloat(real.getFloatSemantics(), bits));
    else
      element = IntegerAttr::get(storage, bits);
  }
  return Scalar(b, b.getDimValues().getConstant(element), tensor.elementType);
}

Scalar Builder::extract(const Tensor &tensor, ArrayRef<Scalar> indices) {
  if (tensor.isStaticallyEmpty())
    return scalar(0, tensor.elementType);
  std::optional<Dim> position = 0;
  Scalars typed;
  for (auto [given, size] : llvm::zip_equal(indices, tensor.shape)) {
    const std::optional<Dim> &dim = typed.emplace_back(index(given)).getDim();
    if (position && dim && dim->isConstant() && size.isConstant())
      position = *position * size + min(max(*dim, 0), size - 1);
    else
      position.reset();
  }
  if (position)
    if (std::optional<Scalar> element = findElement(*this, tensor, *position->getConstant()))
      return *element;
  auto operands = llvm::map_to_vector(typed, std::mem_fn(&Scalar::getValue));
  return {*this, emit<tensor::ExtractOp>(tensor.value, operands), tensor.elementType};
}

Scalar Builder::getOnlyElement(const Tensor &tensor) {
  for (const Dim &size : tensor.shape)
    require(eq(size, 1), "expected a single element, but the shape is " + toString(tensor.shape));
  Tensor single = simplify(tensor);
  FailureOr<Scalars> elements = getScalars(single, "a single element");
  return hasFailed() ? scalar(0, tensor.elementType) : elements->front();
}

FailureOr<Scalars> Builder::getScalars(const Tensor &tensor, const Twine &what, int64_t limit) {
  Shape shape = simplifyShape(*this, tensor.shape);
  std::optional<int64_t> count = product(shape).getConstant();
  if (!count)
    return error("the length of " + what + " must be known at compile time, but its shape is " +
                 toString(shape));
  if (failed(checkLength(*count, limit, what)))
    return failure();
  Scalars elements;
  for (int64_t position = 0; position < *count; ++position) {
    if (auto entry = known.symbols.find({tensor.value, position}); entry != known.symbols.end()) {
      elements.push_back(scalar(simplify(entry->second), tensor.elementType));
      continue;
    }
    Scalars indices(shape.size());
    Dim rest = position;
    for (auto [index, size] : llvm::reverse(llvm::zip_equal(indices, shape))) {
      index = mod(rest, size);
      rest = floorDiv(rest, size);
    }
    Scalar element = extract(tensor, indices);
    if (isSymbolic(tensor.elementType) && !element.getDim())
      element =
          scalar(known.symbols[{tensor.value, position}] = toDim(element), tensor.elementType);
    elements.push_back(element);
  }
  return elements;
}

FailureOr<Shape> Builder::getDims(const Tensor &tensor, const Twine &what, int64_t limit) {
  FailureOr<Scalars> elements = getScalars(tensor, what, limit);
  if (failed(elements))
    return failure();
  Shape dims;
  for (const Scalar &element : *elements)
    dims.push_back(simplify(toDim(element)));
  return dims;
}

FailureOr<Shape> Builder::getSizes(const Tensor &tensor, const Twine &what) {
  FailureOr<Shape> sizes = getDims(tensor, what);
  if (failed(sizes))
    return failure();
  for (const Dim &size : *sizes)
    require(le(0, size), what + " holds the negative size {0}", size);
  checkMagnitude(*this, *sizes, what);
  if (hasFailed())
    return failure();
  return simplifyShape(*this, *sizes);
}

FailureOr<SmallVector<int64_t>> Builder::getIntegers(const Tensor &tensor, const Twine &what) {
  FailureOr<Shape> dims = getDims(tensor, what);
  if (failed(dims))
    return failure();
  if (!llvm::all_of(*dims, std::mem_fn(&Dim::isConstant)))
    return error(what + " must be known at compile time");
  return SmallVector<int64_t>(
      llvm::map_range(*dims, [](const Dim &dim) { return *dim.getConstant(); }));
}

} // namespace tensorc
