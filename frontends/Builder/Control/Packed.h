// The most general form of a sequence, whose items may have any shapes.
#pragma once

#include "frontends/Builder/Control/Datum.h"
#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// None for a list without items.
std::optional<Sequence::Outline> findOutline(const Sequence &sequence);
/// The outline that fits the items of both.
std::optional<Sequence::Outline> mergeOutlines(const std::optional<Sequence::Outline> &first,
                                               const std::optional<Sequence::Outline> &second);

/// `outline` must fit the items.
Sequence::Packed toPacked(Builder &b, const Sequence &sequence, const Sequence::Outline &outline);
/// From the items' elements, end to end, and their shapes, which all have the outline's rank.
Sequence::Packed packItems(Builder &b, const Tensor &elements, const Tensor &shapes,
                           const Sequence::Outline &outline);

/// These require that the items have the outline's rank. The position is in range, and the items
/// may differ only on `axis`.
Tensor unpackItem(Builder &b, const Sequence::Packed &packed, const Dim &position);
Sequence::Joined unpackAlong(Builder &b, const Sequence::Packed &packed, int64_t axis);

/// The running sums of a vector of `i64`.
Tensor addUp(Builder &b, const Tensor &sizes);
/// Where the item at `position` starts, given where each ends. The position may be their count.
Dim findStart(Builder &b, const Tensor &ends, const Dim &total, const Dim &position);

} // namespace tensorc
