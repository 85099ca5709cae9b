#include "frontends/Builder/Indexing/Pattern.h"

#include "frontends/Builder/Core/Generic.h"

namespace tensorc {

static Scalar getDiagonal(ArrayRef<Scalar> at) { return at.back() - at[at.size() - 2]; }

FailureOr<Tensor> triangle(Builder &b, const Tensor &x, const Dim &diagonal, bool upper) {
  if (x.getRank() < 2)
    return b.error("needs matrices, but the input has shape " + toString(x.shape));
  return generateWith(b, {x}, x.shape, x.elementType, [&](auto element, auto at) {
    return select(upper ? getDiagonal(at) >= diagonal : getDiagonal(at) <= diagonal, element[0], 0);
  });
}

Tensor eye(Builder &b, ArrayRef<Dim> shape, Type elementType, const Dim &diagonal) {
  return generate(b, shape, elementType, [&](auto at) { return getDiagonal(at) == diagonal; });
}

Tensor oneHot(Builder &b, const Tensor &indices, const Dim &depth, const Scalar &off,
              const Scalar &on, int64_t axis) {
  b.require(le(0, depth), "the depth is {0}, but must not be negative", {depth});
  if (b.hasFailed())
    return indices;
  Shape shape = indices.shape;
  shape.insert(shape.begin() + axis, depth);
  auto loops = llvm::to_vector(llvm::seq(indices.getRank() + 1));
  loops.erase(loops.begin() + axis);
  return generateWith(b, Access(indices, loops), shape, on.getType(), [&](auto index, auto at) {
    return select(index[0].toIndex() == at[axis], on, off);
  });
}

Tensor wrapNegatives(Builder &b, const Tensor &indices, const Dim &depth) {
  return map(b, convert(b, indices, b.getI64Type()),
             [&](const Scalar &index) { return select(index < 0, index + depth, index); });
}

} // namespace tensorc
