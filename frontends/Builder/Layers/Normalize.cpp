#include "frontends/Builder/Layers/Normalize.h"

#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/Pool.h"
#include "frontends/Builder/Math/Reduce.h"

namespace tensorc {

static Tensor getMeanSquare(Builder &b, const Tensor &x, ArrayRef<int64_t> axes) {
  Tensor squares = map(b, x, [](const Scalar &e) { return e * e; });
  return reduce(b, squares, Reduction::Mean, axes, /*keepDims=*/false);
}

Tensor invertDeviation(Builder &b, const Tensor &variance, double epsilon) {
  return map(b, variance, [&](const Scalar &e) { return 1 / sqrt(e + epsilon); });
}

static Tensor applyAffine(Builder &b, Tensor x, const Affine &affine) {
  auto apply = [&](const std::optional<Tensor> &operand, auto combine) {
    if (operand)
      x = map(b, x, broadcastTo(b, convert(b, *operand, x.elementType), x.shape), combine);
  };
  apply(affine.scale, std::multiplies());
  apply(affine.bias, std::plus());
  return x;
}

/// Aligns parameters with axis 1 of `x`, which they must match.
static Affine alignWithChannels(Builder &b, Affine affine, const Tensor &x) {
  for (std::optional<Tensor> *operand : {&affine.scale, &affine.bias}) {
    if (!*operand || x.getRank() < 2)
      continue;
    if ((*operand)->getRank() > 0)
      b.requireEqual((*operand)->shape[0], x.shape[1], "the numbers of parameters and channels");
    *operand = alignToAxis(b, **operand, 1, x.getRank());
  }
  return affine;
}

/// Two passes, since the mean of squares less the squared mean loses all when the mean is large.
Moments computeMoments(Builder &b, const Tensor &x, ArrayRef<int64_t> axes) {
  Tensor wide = widen(b, x);
  Tensor mean = reduce(b, wide, Reduction::Mean, axes, /*keepDims=*/false);
  Tensor centered = map(b, wide, repeatAlong(b, mean, x.shape, axes), std::minus());
  return {mean, getMeanSquare(b, centered, axes), centered};
}

LayerNormResult layerNorm(Builder &b, const Tensor &x, ArrayRef<int64_t> axes, double epsilon,
                          const Affine &affine) {
  Moments moments = computeMoments(b, x, axes);
  Tensor factor = invertDeviation(b, moments.variance, epsilon);
  Tensor normal =
      map(b, moments.centered, repeatAlong(b, factor, x.shape, axes), std::multiplies());
  return {convert(b, applyAffine(b, normal, affine), x.elementType),
          unsqueeze(b, moments.mean, Shape(axes)), unsqueeze(b, factor, Shape(axes))};
}

Tensor rmsNorm(Builder &b, const Tensor &x, ArrayRef<int64_t> axes, double epsilon,
               const Affine &affine) {
  Tensor wide = widen(b, x);
  Tensor factor = invertDeviation(b, getMeanSquare(b, wide, axes), epsilon);
  Tensor normal = map(b, wide, repeatAlong(b, factor, x.shape, axes), std::multiplies());
  return convert(b, applyAffine(b, normal, affine), x.elementType);
}

Tensor batchNorm(Builder &b, const Tensor &x, const Tensor &mean, const Tensor &variance,
                 double epsilon, const Affine &affine) {
  Tensor wide = widen(b, x);
  Type type = wide.elementType;
  Tensor scale = applyAffine(b, invertDeviation(b, convert(b, variance, type), epsilon),
                             {.scale = affine.scale});
  Tensor shift = map(b, scale, mean, [](const Scalar &s, const Scalar &m) { return -(s * m); });
  shift = applyAffine(b, shift, {.bias = affine.bias});
  Affine folded = alignWithChannels(b, {scale, shift}, wide);
  return convert(b, applyAffine(b, b.simplify(wide), folded), x.elementType);
}

FailureOr<Tensor> groupNorm(Builder &b, const Tensor &x, const Dim &groups, double epsilon,
                            const Affine &affine, bool affinePerGroup) {
  if (x.getRank() < 2)
    return b.error("the input of shape " + toString(x.shape) + " has no axis of channels");
  Shape shape = x.shape;
  if (groups != x.shape[1]) {
    b.require(both(lt(0, groups), eq(mod(x.shape[1], groups), 0)),
              "{0} channels do not divide into {1} groups", {x.shape[1], groups});
    shape[1] = floorDiv(x.shape[1], groups);
    shape.insert(shape.begin() + 1, groups);
  }
  Tensor grouped = reshape(b, widen(b, x), shape);
  auto axes = llvm::to_vector(llvm::seq<int64_t>(2, grouped.getRank()));
  Tensor result = layerNorm(b, grouped, axes, epsilon, {}).output;
  if (!affinePerGroup)
    result = reshape(b, result, x.shape);
  Affine aligned = alignWithChannels(b, affine, result);
  return convert(b, reshape(b, applyAffine(b, b.simplify(result), aligned), x.shape),
                 x.elementType);
}

Tensor standardize(Builder &b, const Tensor &x, ArrayRef<int64_t> axes, double epsilon) {
  Moments moments = computeMoments(b, x, axes);
  Tensor deviation = map(b, moments.variance, [&](const Scalar &e) { return sqrt(e) + epsilon; });
  return convert(b,
                 map(b, moments.centered, repeatAlong(b, deviation, x.shape, axes), std::divides()),
                 x.elementType);
}

Tensor scaleToUnitNorm(Builder &b, const Tensor &x, int64_t axis, double p) {
  Tensor norm = lpNorm(b, widen(b, x), p, [&](const Tensor &powers) {
    return reduce(b, powers, Reduction::Sum, axis, /*keepDims=*/true);
  });
  return map(b, x, norm, [](const Scalar &e, const Scalar &length) {
    Scalar quotient = e / length;
    return select(length == 0, 0, quotient);
  });
}

FailureOr<Tensor> localResponseNorm(Builder &b, const Tensor &x,
                                    const LocalResponseOptions &options) {
  if (x.getRank() < 2 || options.size < 1)
    return b.error("cannot normalise " + toString(x.shape) + " over " + Twine(options.size) +
                   " channels");
  Tensor wide = widen(b, x);
  Shape before(x.getRank(), 0);
  Shape after(x.getRank(), 0);
  before[1] = (options.size - 1) / 2;
  after[1] = options.size / 2;
  Access squares = pad(b, map(b, wide, [](const Scalar &e) { return e * e; }), before, after);
  squares.indices[1] = squares.indices[1] + b.getAffineDimExpr(x.getRank());
  Access taps(b.empty({options.size}, wide.elementType), x.getRank());
  Tensor sums =
      generic(b, {squares, taps}, {b.full(x.shape, wide.elementType, 0)},
              [](ArrayRef<Scalar> e, ArrayRef<Scalar>) { return Scalars{e[2] + e[0]}; })[0];
  double scale = options.alpha / static_cast<double>(options.size);
  return map(b, x, sums, [&](const Scalar &element, const Scalar &sum) {
    Scalar base = sum * scale + options.bias;
    // Nearly every model has this exponent, which takes two roots.
    return element /
           (options.beta == 0.75 ? sqrt(base) * sqrt(sqrt(base)) : pow(base, options.beta));
  });
}

} // namespace tensorc
