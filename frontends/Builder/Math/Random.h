// Random tensors. Each takes a new seed from the context's stream, so runs differ, and two contexts
// that start from one seed agree. `salt` is the op's own seed, which is mixed in.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// In `[low, high)`.
Tensor randomUniform(Builder &b, ArrayRef<Dim> shape, Type elementType, const Scalar &low,
                     const Scalar &high, int64_t salt);
Tensor randomNormal(Builder &b, ArrayRef<Dim> shape, Type elementType, const Scalar &mean,
                    const Scalar &deviation, int64_t salt);
/// 1 with each of `probabilities`, and 0 otherwise.
Tensor bernoulli(Builder &b, const Tensor &probabilities, Type elementType, int64_t salt);
/// Draws `count` classes for each row of the matrix `logits`, with replacement.
FailureOr<Tensor> multinomial(Builder &b, const Tensor &logits, const Dim &count, Type elementType,
                              int64_t salt);

} // namespace tensorc
