#include "compiler/Support/Constants.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {

static constexpr StringLiteral outOfRange = "index {0} is out of range for an axis of size {1}";

Dim resolveIndex(Builder &b, const Dim &index, const Dim &size) {
  b.require(both(le(-size, index), lt(index, size)), outOfRange, {index, size});
  return select(lt(index, 0), index + size, index);
}

/// The least and the greatest element of a constant of signed integers that is not empty.
static std::optional<Bounds> findConstantBounds(const Tensor &indices) {
  ElementsAttr constant = getConstantTensor(indices.value);
  if (!constant || !isSymbolic(indices.elementType) || indices.isStaticallyEmpty())
    return std::nullopt;
  ConstantData data = *ConstantData::get(constant);
  size_t width = getElementBytes(indices.elementType);
  Bounds bounds{INT64_MAX, INT64_MIN};
  for (ArrayRef<char> bytes = data.getBytes(); !bytes.empty(); bytes = bytes.drop_front(width)) {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes.data(), width);
    int64_t index = llvm::SignExtend64(bits, width * 8);
    bounds = {std::min(bounds.min, index), std::max(bounds.max, index)};
  }
  return bounds;
}

void checkIndices(Builder &b, const Tensor &indices, const Dim &size) {
  if (std::optional<Bounds> bounds = findConstantBounds(indices)) {
    resolveIndex(b, bounds->max, size);
    resolveIndex(b, bounds->min, size);
    return;
  }
  auto isInRange = [&](const Scalar &element) {
    Scalar index = element.to(b.getI64Type());
    return (index >= -size) & (index < size);
  };
  checkElements(b, indices, isInRange, outOfRange, size);
}

Scalar wrapIndex(const Scalar &position, const Dim &size) {
  Scalar index = position.toIndex();
  return max(min(select(index < 0, index + size, index), size - 1), 0);
}

FailureOr<Tensor> gather(Builder &b, const Tensor &x, const Tensor &indices, int64_t axis) {
  FailureOr<int64_t> taken = b.normalizeAxis(axis, x.getRank());
  if (failed(taken))
    return failure();
  const Dim &size = x.shape[*taken];
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + *taken), indices.shape.begin(), indices.shape.end());

  if (indices.getElementCount() == 1) {
    Dim index = resolveIndex(b, b.toDim(b.getOnlyElement(indices)), size);
    return reshape(b, narrow(b, x, *taken, index, 1), shape);
  }

  checkIndices(b, indices, size);
  auto read = [&](const Scalar &position, ArrayRef<Scalar> at) {
    Scalars source(at.take_front(*taken));
    source.push_back(wrapIndex(position, size));
    llvm::append_range(source, at.drop_front(*taken + indices.getRank()));
    return b.extract(x, source);
  };
  if (Builder::isKnown(x) && Builder::isKnown(indices) && Builder::isSmall(shape))
    return generateFrom(b, {x, indices}, shape, x.elementType, [&](ArrayRef<Scalar> at) {
      return read(b.extract(indices, at.slice(*taken, indices.getRank())), at);
    });
  Access positions(indices, llvm::to_vector(llvm::seq(*taken, *taken + indices.getRank())));
  return generic(
      b, positions, {b.empty(shape, x.elementType)},
      [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) { return Scalars{read(e[0], at)}; })[0];
}

} // namespace tensorc
