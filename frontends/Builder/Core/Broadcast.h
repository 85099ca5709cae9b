// NumPy's broadcasting, exact for sizes that turn out to be 1 or 0 at run time.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// The shape that both broadcast to. Requires that they can.
Shape broadcastShapes(Builder &b, ArrayRef<Dim> lhs, ArrayRef<Dim> rhs);

/// Repeats `x` to have `shape`. Requires that each of its sizes is 1 or the one in `shape`.
Tensor broadcastTo(Builder &b, const Tensor &x, ArrayRef<Dim> shape);

/// `x` without the axes that it repeats along, and the axis of the full shape for each that is
/// left.
struct BroadcastSource {
  Tensor tensor;
  SmallVector<int64_t> axes;
};
/// The first half of `broadcastTo`, for ops that repeat an operand through their indexing maps.
BroadcastSource prepareBroadcast(Builder &b, const Tensor &x, ArrayRef<Dim> shape);

/// Gives `x` new `axes` of `shape`, along which it repeats. Its own axes are the others.
Tensor repeatAlong(Builder &b, const Tensor &x, ArrayRef<Dim> shape, ArrayRef<int64_t> axes);

/// Reshapes the vector `x` so that it broadcasts along `axis` of a tensor of `rank`.
Tensor alignToAxis(Builder &b, const Tensor &x, int64_t axis, int64_t rank);

} // namespace tensorc
