// Branches and loops over tensors.
#pragma once

#include "frontends/Builder/Builder.h"

namespace tensorc {

using LoopBody = function_ref<FailureOr<Tensors>(const Dim &trip, ArrayRef<Tensor> carried)>;

/// An `scf.for` of `count` trips. Requires that the body keeps the shapes of what it carries.
FailureOr<Tensors> repeat(Builder &b, const Dim &count, ArrayRef<Tensor> initial, LoopBody body);

} // namespace tensorc
