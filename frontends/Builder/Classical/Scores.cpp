#include "frontends/Builder/Classical/Scores.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Math/Reduce.h"

#include <numbers>

namespace tensorc {

/// By Winitzki's approximation of the inverse error function, which is good to about 2e-3 and is
/// what ONNX Runtime's results follow.
static Scalar probit(const Scalar &p) {
  constexpr double a = 0.147;
  Scalar x = 2 * p - 1;
  Scalar logarithm = log((1 - x) * (1 + x));
  Scalar shift = 2 / (std::numbers::pi * a) + logarithm / 2;
  Scalar magnitude = sqrt(2 * (sqrt(shift * shift - logarithm / a) - shift));
  return select(x < 0, -magnitude, magnitude);
}

static Tensor softmaxOfNonZero(Builder &b, const Tensor &scores) {
  Tensor greatest = reduce(b, scores, Reduction::Max, {1}, /*keepDims=*/true);
  Tensor terms = map(b, scores, greatest, [](const Scalar &score, const Scalar &most) {
    return select(abs(score) > 1e-7, exp(score - most), 0);
  });
  return map(b, terms, reduce(b, terms, Reduction::Sum, {1}, /*keepDims=*/true), std::divides());
}

Tensor transformScores(Builder &b, const Tensor &scores, ScoreTransform transform) {
  if (transform == ScoreTransform::Probit)
    return map(b, scores, probit);
  if (transform == ScoreTransform::None || scores.shape[1] == 1)
    return scores;
  return transform == ScoreTransform::Logistic  ? map(b, scores, sigmoid)
         : transform == ScoreTransform::Softmax ? softmax(b, scores, 1)
                                                : softmaxOfNonZero(b, scores);
}

Tensor scoreBothClasses(Builder &b, const Tensor &score, ScoreTransform transform,
                        bool isProbability) {
  Tensor both = generateWith(b, {reshape(b, score, {score.shape[0]})}, {score.shape[0], 2},
                             score.elementType, [&](ArrayRef<Scalar> e, ArrayRef<Scalar> at) {
                               return select(at[1] == 1, e[0], isProbability ? 1 - e[0] : -e[0]);
                             });
  bool applies = transform == ScoreTransform::Logistic || transform == ScoreTransform::Probit;
  return applies ? transformScores(b, both, transform) : both;
}

Tensor chooseLabels(Builder &b, const Tensor &scores, const Tensor &labels) {
  return map(b, {argReduce(b, scores, 1, {})}, labels.elementType,
             [&](ArrayRef<Scalar> e) { return b.extract(labels, {e[0]}); });
}

Tensor chooseLabels(Builder &b, const Tensor &score, const Tensor &labels, double threshold) {
  return map(b, {reshape(b, score, {score.shape[0]})}, labels.elementType, [&](ArrayRef<Scalar> e) {
    return select(e[0] > threshold, b.extract(labels, {1}), b.extract(labels, {0}));
  });
}

} // namespace tensorc
