#include "frontends/Builder/Indexing/Find.h"

#include "compiler/Dialect/Ops.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {

Tensor findTrue(Builder &b, const Tensor &mask) {
  Type i64 = b.getI64Type();
  Tensor flat = reshape(b, mask, {mask.getElementCount()});
  return b.wrap(b.emit<FindOp>(RankedTensorType::get({ShapedType::kDynamic}, i64), flat.value),
                i64);
}

Tensor nonZero(Builder &b, const Tensor &x) {
  Tensor offsets = findTrue(b, convert(b, x, b.getI1Type()));
  Shape shape = {x.getRank(), offsets.shape[0]};
  if (x.getRank() <= 1)
    return x.getRank() == 1 ? reshape(b, offsets, shape) : b.empty(shape, offsets.elementType);

  Shape strides;
  for (int64_t axis : llvm::seq(x.getRank()))
    strides.push_back(product(ArrayRef(x.shape).drop_front(axis + 1)));
  Access perColumn(offsets, ArrayRef<int64_t>(1));
  return generateWith(b, {perColumn, b.fromDims(strides), b.fromDims(x.shape)}, shape,
                      offsets.elementType, [](auto in, auto) { return in[0] / in[1] % in[2]; });
}

FailureOr<Tensor> compress(Builder &b, const Tensor &x, const Tensor &mask, int64_t axis) {
  FailureOr<int64_t> taken = b.normalizeAxis(axis, x.getRank());
  if (failed(taken))
    return failure();
  Dim count = mask.getElementCount();
  Tensor flags = narrow(b, reshape(b, mask, {count}), 0, 0, min(count, x.shape[*taken]));
  return gather(b, x, findTrue(b, flags), axis);
}

FailureOr<Tensor> nonMaxSuppression(Builder &b, const Tensor &boxes, const Tensor &scores,
                                    const SuppressionOptions &options) {
  if (boxes.getRank() != 3 || scores.getRank() != 3)
    return b.error("boxes and scores must have rank 3, but have shapes " + toString(boxes.shape) +
                   " and " + toString(scores.shape));
  b.requireEqual(boxes.shape[0], scores.shape[0], "the batch sizes of boxes and scores");
  b.requireEqual(boxes.shape[1], scores.shape[2], "the numbers of boxes and of scores");
  b.requireEqual(boxes.shape[2], 4, "the given and needed numbers of coordinates");
  if (b.hasFailed())
    return failure();

  Type f32 = b.getF32Type();
  Shape shape = {boxes.shape[0], boxes.shape[1], 4};
  Tensor corners = generate(b, shape, f32, [&](auto at) {
    Scalar first = b.extract(boxes, {at[0], at[1], at[2] & 1}).to(f32);
    Scalar second = b.extract(boxes, {at[0], at[1], at[2] | 2}).to(f32);
    if (options.centered)
      return select(at[2] < 2, first - second * 0.5, first + second * 0.5);
    return select(at[2] < 2, min(first, second), max(first, second));
  });
  Value rows = b.emit<SuppressOp>(
      RankedTensorType::get({ShapedType::kDynamic, 3}, b.getI64Type()), corners.value,
      convert(b, scores, f32).value, b.index(options.maxBoxes).getValue(),
      b.scalar(options.maxOverlap, f32).getValue(), b.scalar(options.minScore, f32).getValue());
  return b.wrap(rows, b.getI64Type());
}

} // namespace tensorc
