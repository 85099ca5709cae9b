#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// NumPy's `einsum`, for operands of one type.
FailureOr<Tensor> einsum(Builder &b, StringRef equation, ArrayRef<Tensor> operands);

} // namespace tensorc
