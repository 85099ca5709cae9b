// Tensors whose elements depend on where they stand.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// Keeps the elements on and above, or on and below, a diagonal of each matrix, and zeroes the
/// rest.
FailureOr<Tensor> triangle(Builder &b, const Tensor &x, const Dim &diagonal, bool upper);

/// Ones on a diagonal of each matrix of `shape`. A positive diagonal is above the main one.
Tensor eye(Builder &b, ArrayRef<Dim> shape, Type elementType, const Dim &diagonal);

/// Adds an axis of size `depth` at `axis` of the result, which is `on` at each index and `off`
/// elsewhere. An index out of range leaves it all off.
Tensor oneHot(Builder &b, const Tensor &indices, const Dim &depth, const Scalar &off,
              const Scalar &on, int64_t axis);

/// The indices as `i64`, with `depth` added to the negative ones.
Tensor wrapNegatives(Builder &b, const Tensor &indices, const Dim &depth);

} // namespace tensorc
