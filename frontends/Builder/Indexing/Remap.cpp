#include "frontends/Builder/Indexing/Remap.h"

#include "frontends/Builder/Core/Generic.h"

namespace tensorc {

Tensor remap(Builder &b, const Tensor &x, ArrayRef<Dim> shape, ArrayRef<int64_t> axes,
             AxisRule rule) {
  auto read = [&](ArrayRef<Scalar> positions, ArrayRef<Scalar> at) {
    Scalars source(at);
    for (auto [axis, position] : llvm::zip_equal(axes, positions))
      source[axis] = b.index(position);
    return b.extract(x, source);
  };
  if (Builder::isSmall(shape))
    return generateFrom(b, x, shape, x.elementType, [&](ArrayRef<Scalar> at) {
      return read(llvm::map_to_vector(axes, [&](int64_t axis) { return rule(axis, at[axis]); }),
                  at);
    });
  SmallVector<Access, 2> tables;
  for (int64_t axis : axes) {
    b.require(le(x.shape[axis], INT32_MAX), "axis {0} must have fewer than 2^31 elements", {axis});
    tables.emplace_back(
        generate(b, shape[axis], b.getI32Type(), [&](auto at) { return rule(axis, at[0]); }),
        ArrayRef(axis));
  }
  return generateWith(b, tables, shape, x.elementType, read);
}

} // namespace tensorc
