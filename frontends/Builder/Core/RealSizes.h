// Recovers sizes that a model computes by way of floats, such as `int(floor(float(height) * 0.5))`.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// Converts the float `x` to an integer type. If it is a ratio of sizes, the result is a Dim. That
/// is exact until sizes outgrow a float's precision, so a check compares the two. Not for a body.
Scalar truncateToSize(Builder &b, const Scalar &x, Type type);

} // namespace tensorc
