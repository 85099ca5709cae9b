#pragma once

#include "frontends/Builder/Layers/Window.h"

namespace tensorc {

struct ConvOptions {
  Window window;
  int64_t groups = 1;
  /// One for each filter.
  std::optional<Tensor> bias;
  /// The default is the type of the operands.
  Type resultType;
};

/// `x` is `[batch, channels, spatial...]`, and `weights`, of the same type, is
/// `[filters, channels / groups, kernel...]`.
FailureOr<Tensor> conv(Builder &b, const Tensor &x, const Tensor &weights,
                       const ConvOptions &options);

} // namespace tensorc
