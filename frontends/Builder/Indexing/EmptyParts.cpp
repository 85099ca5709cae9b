#include "frontends/Builder/Indexing/EmptyParts.h"

#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {

/// The sizes that parts have off the joined axis. One that has no entries on it may have any
/// others, as ONNX Runtime allows, so they are taken from the part that is likeliest to have
/// entries.
static Shape getCommonShape(Builder &b, ArrayRef<Tensor> parts, int64_t joined) {
  Shape shape;
  for (int64_t axis : llvm::seq(parts[0].getRank())) {
    auto getTrust = [&](const Tensor &part) {
      return std::tuple(b.proves(lt(0, part.shape[joined])), part.shape[joined] != 0,
                        part.shape[axis].isConstant());
    };
    auto isLessTrusted = [&](const Tensor &x, const Tensor &y) {
      return getTrust(x) < getTrust(y);
    };
    // A cache or an accumulator comes first, so among equals the last part is the one to trust.
    shape.push_back(llvm::max_element(llvm::reverse(parts), isLessTrusted)->shape[axis]);
  }
  return shape;
}

/// Gives `part` the sizes of `shape` off the joined axis.
static Tensor fitPart(Builder &b, const Tensor &part, Shape shape, int64_t joined) {
  shape[joined] = part.shape[joined];
  Condition isEmpty = b.simplify(eq(shape[joined], 0));
  for (auto [axis, size, common] : llvm::enumerate(part.shape, shape)) {
    std::string what = "the sizes of axis " + std::to_string(axis);
    if (isEmpty.isFalse())
      b.requireEqual(size, common, what);
    else
      b.require(either(isEmpty, eq(size, common)), what + " differ: {0} and {1}", {size, common});
  }
  Tensor simple = b.simplify(part);
  for (Dim &size : shape)
    size = b.simplify(size);
  if (b.hasFailed() || simple.shape == shape)
    return simple;
  // Two different constants leave only an empty part.
  for (auto [size, common] : llvm::zip_equal(simple.shape, shape))
    if (b.proves(ne(size, common)))
      return b.empty(shape, part.elementType);
  return extractSlice(b, simple, Shape(shape.size(), 0), shape);
}

Tensors fitEmptyParts(Builder &b, Tensors parts, int64_t axis) {
  int64_t rank = parts.front().getRank();
  if (axis < -rank || axis >= rank ||
      llvm::any_of(parts, [&](const Tensor &part) { return part.getRank() != rank; }))
    return parts;
  int64_t joined = axis < 0 ? axis + rank : axis;
  if (llvm::all_of(parts, [&](const Tensor &part) { return part.shape[joined] == 0; }))
    return {parts.front()};
  Shape shape = getCommonShape(b, parts, joined);
  for (Tensor &part : parts)
    part = fitPart(b, part, shape, joined);
  return parts;
}

} // namespace tensorc
