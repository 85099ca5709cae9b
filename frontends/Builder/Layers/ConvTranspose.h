#pragma once

#include "frontends/Builder/Layers/Conv.h"

namespace tensorc {

struct ConvTransposeOptions {
  /// Its pads are cut from the result.
  ConvOptions conv;
  /// Extends the end of each spatial axis. Empty for none.
  SmallVector<int64_t> outputPadding;
  /// The result's spatial sizes, from which the pads then follow. Empty to follow from the pads.
  Shape outputShape;
};

/// The transpose of `conv` as a linear map. `weights` is `[channels, filters / groups, kernel...]`.
FailureOr<Tensor> convTranspose(Builder &b, const Tensor &x, const Tensor &weights,
                                const ConvTransposeOptions &options);

} // namespace tensorc
