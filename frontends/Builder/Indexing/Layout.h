// Ops that change a tensor's shape or the order of its axes.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// Requires that `shape` has as many elements as `x`.
Tensor reshape(Builder &b, const Tensor &x, ArrayRef<Dim> shape);
/// Reshapes to a target in which -1 stands for the rest, and with `zeroCopies`, 0 for the size
/// that `x` has on that axis. With `keepsSizesPlain`, a reshape that only splits or merges axes
/// ends the run rather than copy another size for a computed 0.
FailureOr<Tensor> reshapeToTarget(Builder &b, const Tensor &x, ArrayRef<Dim> target,
                                  bool zeroCopies, bool keepsSizesPlain = true);
/// The matrix whose rows are the axes before `axis`.
Tensor flatten(Builder &b, const Tensor &x, int64_t axis);

/// For each of `rank` axes, the condition that `axes` names it. They may count from the end and be
/// known only at run time. Requires that they are in range.
Conditions markAxes(Builder &b, ArrayRef<Dim> axes, int64_t rank);
/// For each of `rank` axes, the one of `values` that `axes` gives to it, or 0.
Shape spreadOverAxes(Builder &b, ArrayRef<Dim> axes, ArrayRef<Dim> values, int64_t rank);
/// The `count` sizes of `shape` that `marks` does not mark.
Shape dropMarked(ArrayRef<Dim> shape, ArrayRef<Condition> marks, int64_t count);

/// Removes axes, whose size must be 1.
Tensor squeeze(Builder &b, const Tensor &x, ArrayRef<Dim> axes);
/// Removes every axis of size 1. `Builder::decide` says whether a dynamic size is 1.
Tensor squeezeAll(Builder &b, const Tensor &x);
/// Adds axes of size 1, at these places of the result.
Tensor unsqueeze(Builder &b, const Tensor &x, ArrayRef<Dim> axes);

/// Axis `i` of the result is axis `permutation[i]` of `x`.
Tensor transpose(Builder &b, const Tensor &x, ArrayRef<int64_t> permutation);
/// Moves one axis, and keeps the order of the others. Neither may be negative.
Tensor moveAxis(Builder &b, const Tensor &x, int64_t from, int64_t to);

/// Repeats the whole of each axis.
FailureOr<Tensor> tile(Builder &b, const Tensor &x, ArrayRef<Dim> repeats);

} // namespace tensorc
