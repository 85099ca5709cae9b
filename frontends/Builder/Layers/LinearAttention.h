// The layers that hybrid language models have in place of attention. Their state has a fixed size.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

struct StatefulResult {
  Tensor output;
  Tensor state;
};

struct LinearAttentionOptions {
  /// `[batch, heads, key features, value features]`. The default is zero.
  std::optional<Tensor> state;
  /// `[batch, steps, heads, 1 or key features]`: the logarithm of the part of the state that stays.
  std::optional<Tensor> decay;
  /// `[batch, steps, 1 or heads]`. With it, a step moves what the state holds for its key this far
  /// toward its value. Without it, the step adds the value.
  std::optional<Tensor> rate;
  /// The default is one over the root of the number of key features.
  std::optional<double> scale;
};
/// The operands and the output are `[batch, steps, heads, features]`. The values give the state its
/// heads, several of which may share a head of keys. Queries may have fewer heads or more.
FailureOr<StatefulResult> linearAttention(Builder &b, const Tensor &queries, const Tensor &keys,
                                          const Tensor &values,
                                          const LinearAttentionOptions &options);

/// A depthwise convolution of `[batch, channels, steps]` that sees only earlier steps. The state
/// holds as many of those as the kernel reaches back, and its default is zero.
FailureOr<StatefulResult> causalConv(Builder &b, const Tensor &x, const Tensor &weights,
                                     const std::optional<Tensor> &bias,
                                     const std::optional<Tensor> &state, int64_t dilation);

} // namespace tensorc
