// What classifiers and regressors do with their `[rows, classes]` scores.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// SoftmaxZero leaves out the scores that are 0.
enum class ScoreTransform : uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

/// A lone column takes only Probit, as in ONNX Runtime.
Tensor transformScores(Builder &b, const Tensor &scores, ScoreTransform transform);

/// The scores of two classes from one column for the second. The first class gets the opposite, or
/// the rest of 1 if the score is a probability. The softmaxes do not apply.
Tensor scoreBothClasses(Builder &b, const Tensor &score, ScoreTransform transform,
                        bool isProbability);

/// For each row, the entry of the vector `labels` at its greatest score.
Tensor chooseLabels(Builder &b, const Tensor &scores, const Tensor &labels);
/// The same for one column and two labels: the second if the score is above `threshold`.
Tensor chooseLabels(Builder &b, const Tensor &score, const Tensor &labels, double threshold);

} // namespace tensorc
