// Ops that take tensors apart and put them together.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// A box that is known to lie inside `x`. Strides are positive, and default to 1.
Tensor extractSlice(Builder &b, const Tensor &x, ArrayRef<Dim> offsets, ArrayRef<Dim> sizes,
                    ArrayRef<Dim> strides = {});
Tensor insertSlice(Builder &b, const Tensor &part, const Tensor &whole, ArrayRef<Dim> offsets);
/// The `size` entries of `axis` from `offset` on, which are known to exist.
Tensor narrow(Builder &b, const Tensor &x, int64_t axis, const Dim &offset, const Dim &size);
/// Reads or writes entry `position` of `axis`, which is known to exist. A row lacks that axis.
Tensor extractRow(Builder &b, const Tensor &x, int64_t axis, const Dim &position);
Tensor insertRow(Builder &b, const Tensor &row, const Tensor &whole, int64_t axis,
                 const Dim &position);

/// Python's `start:end:step` on one axis. All but the step count from the end when negative.
struct SliceRange {
  Dim axis;
  Dim start;
  Dim end;
  Dim step = 1;
};
Tensor slice(Builder &b, const Tensor &x, ArrayRef<SliceRange> ranges);

/// In these, `axis` may count from the end.
FailureOr<Tensor> concat(Builder &b, ArrayRef<Tensor> parts, int64_t axis);
FailureOr<Tensor> stack(Builder &b, ArrayRef<Tensor> parts, int64_t axis);
FailureOr<Tensors> split(Builder &b, const Tensor &x, int64_t axis, ArrayRef<Dim> sizes);
/// NumPy's `take`. Negative indices count from the end, and one out of range ends the run.
FailureOr<Tensor> gather(Builder &b, const Tensor &x, const Tensor &indices, int64_t axis);

/// Ends the run unless every one of `indices` is in `[-size, size)`.
void checkIndices(Builder &b, const Tensor &indices, const Dim &size);
/// Requires that `index` is in `[-size, size)`, and counts it from the end if it is negative.
Dim resolveIndex(Builder &b, const Dim &index, const Dim &size);
/// For a body: `position` as an `index`, counted from the end if negative, and clamped in range.
Scalar wrapIndex(const Scalar &position, const Dim &size);

/// Symmetric repeats the edge in the mirror image, and Reflect does not.
enum class PadMode : uint8_t { Constant, Edge, Reflect, Symmetric, Wrap };
/// Takes an amount for each axis. A negative one removes elements.
Tensor pad(Builder &b, const Tensor &x, ArrayRef<Dim> before, ArrayRef<Dim> after,
           const Scalar &value = 0, PadMode mode = PadMode::Constant);

} // namespace tensorc
