// Rotations of pairs of elements.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// Multiplies the complex numbers in `x`, whose parts lie along `pairAxis`, by `real + i
/// imaginary`. Those two broadcast to `x`, with size 1 on that axis.
Tensor multiplyPairs(Builder &b, const Tensor &x, int64_t pairAxis, const Tensor &real,
                     const Tensor &imaginary);

struct RotaryOptions {
  /// `[batch, steps, pairs]`, or with `positions`, tables of `[positions, pairs]`.
  Tensor cosines;
  Tensor sines;
  /// `[batch, steps]`.
  std::optional<Tensor> positions;
  /// Whether a pair is two neighbours, rather than an element of each half.
  bool interleaved = false;
  /// How many leading features of each head are rotated, or 0 for all.
  Dim features = 0;
};
/// Rotary position embedding of `x`, which is `[batch, heads, steps, features]`.
FailureOr<Tensor> rotaryEmbedding(Builder &b, const Tensor &x, const RotaryOptions &options);

} // namespace tensorc
