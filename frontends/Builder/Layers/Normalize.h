// The normalisation layers. Each computes in f32 or wider, and returns the type of its input.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// The factor and the offset that follow a normalisation.
struct Affine {
  std::optional<Tensor> scale;
  std::optional<Tensor> bias;
};

/// The mean and the biased variance along sorted `axes`, which they lack, in the compute type.
struct Moments {
  Tensor mean;
  Tensor variance;
  /// `x - mean`.
  Tensor centered;
};
Moments computeMoments(Builder &b, const Tensor &x, ArrayRef<int64_t> axes);
/// `1 / sqrt(variance + epsilon)`.
Tensor invertDeviation(Builder &b, const Tensor &variance, double epsilon);

struct LayerNormResult {
  Tensor output;
  /// These keep the reduced axes, and have the compute type.
  Tensor mean;
  Tensor inverseDeviation;
};
/// Normalises along sorted `axes`. `affine` broadcasts to `x`.
LayerNormResult layerNorm(Builder &b, const Tensor &x, ArrayRef<int64_t> axes, double epsilon,
                          const Affine &affine);
Tensor rmsNorm(Builder &b, const Tensor &x, ArrayRef<int64_t> axes, double epsilon,
               const Affine &affine);

/// `x` is `[batch, channels, ...]`, and the statistics and `affine` are aligned with its axis 1.
Tensor batchNorm(Builder &b, const Tensor &x, const Tensor &mean, const Tensor &variance,
                 double epsilon, const Affine &affine);
/// `affine` has an entry for each channel, or with `affinePerGroup`, for each group.
FailureOr<Tensor> groupNorm(Builder &b, const Tensor &x, const Dim &groups, double epsilon,
                            const Affine &affine, bool affinePerGroup = false);

/// `(x - mean) / (deviation + epsilon)` along sorted `axes`.
Tensor standardize(Builder &b, const Tensor &x, ArrayRef<int64_t> axes, double epsilon);
/// Divides by the `p`-norm along `axis`. Where that is 0, so is the result.
Tensor scaleToUnitNorm(Builder &b, const Tensor &x, int64_t axis, double p);

struct LocalResponseOptions {
  int64_t size = 1;
  double alpha = 1;
  double beta = 1;
  double bias = 1;
};
/// Divides by `(bias + alpha * mean of squares over neighbouring channels) ^ beta`.
FailureOr<Tensor> localResponseNorm(Builder &b, const Tensor &x,
                                    const LocalResponseOptions &options);

} // namespace tensorc
