// Gathers in which each axis picks its positions by a rule of its own, as in a pad or a resize.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// Gives the position in the source, which must exist, that `index` of `axis` reads.
using AxisRule = function_ref<Scalar(int64_t axis, const Scalar &index)>;

/// A tensor of `shape` that reads `x` by `rule` on `axes`, and straight on the others. The rule is
/// computed once for each index, into a table.
Tensor remap(Builder &b, const Tensor &x, ArrayRef<Dim> shape, ArrayRef<int64_t> axes,
             AxisRule rule);

} // namespace tensorc
