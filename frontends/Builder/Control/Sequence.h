// Operations on sequences of tensors. A position counts from the end if it is negative.
#pragma once

#include "frontends/Builder/Control/Datum.h"
#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

Dim getLength(const Sequence &sequence);
/// The shape of an item, apart from a ragged axis. It is that of a scalar if there is no item.
/// Items that are packed have 0 for each size that they may not share.
Shape getItemShape(const Sequence &sequence);
/// The axis on which the items may differ in size, if there is one.
std::optional<int64_t> findRaggedAxis(const Sequence &sequence);

/// Whether the items may differ in rank or on several axes, so that only packing can hold them.
bool isIrregular(const Sequence &sequence);

/// These require that the items' shapes allow it. An empty list gets items of the shape `example`.
FailureOr<Sequence::Stacked> toStacked(Builder &b, const Sequence &sequence, ArrayRef<Dim> example);
FailureOr<Sequence::Joined> toJoined(Builder &b, const Sequence &sequence, int64_t axis,
                                     ArrayRef<Dim> example);

/// Concatenates two tensors. Where `isEmpty` holds, `head` has no elements and its sizes mean
/// nothing.
FailureOr<Tensor> extend(Builder &b, const Tensor &head, const Tensor &tail, int64_t axis,
                         const Condition &isEmpty);

FailureOr<Tensor> getItem(Builder &b, const Sequence &sequence, const Dim &position);
FailureOr<Sequence> insertItem(Builder &b, const Sequence &sequence, const Tensor &item,
                               const Dim &position);
FailureOr<Sequence> eraseItem(Builder &b, const Sequence &sequence, const Dim &position);

/// Concatenates the items along an axis of theirs, or with `isNewAxis`, stacks them.
FailureOr<Tensor> concatItems(Builder &b, const Sequence &sequence, int64_t axis, bool isNewAxis);
/// Cuts `axis` into items of `size`, of which the last may be shorter.
FailureOr<Sequence> cutEvenly(Builder &b, const Tensor &x, int64_t axis, const Dim &size);
/// Cuts `axis` into items of `sizes`, which is a vector of integers.
FailureOr<Sequence> cutBySizes(Builder &b, const Tensor &x, int64_t axis, const Tensor &sizes);

} // namespace tensorc
