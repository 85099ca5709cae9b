// The block formats in which GGUF files hold quantised weights.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// The `f32` tensor of `shape` that a vector of bytes stands for, in the format of this `name`,
/// such as `q4_k`. The formats that index a lattice, from `iq1_s` to `iq3_xxs`, are errors.
FailureOr<Tensor> dequantizeGguf(Builder &b, const Tensor &bytes, StringRef name,
                                 ArrayRef<Dim> shape);

} // namespace tensorc
