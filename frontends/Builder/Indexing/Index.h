// Ops that read or write at positions that are data. Unless it says otherwise, each counts a
// negative index from the end, and ends the run at one that is out of range.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// `result[i, j] = x[indices[i, j], j]` for axis 0, and so on.
FailureOr<Tensor> gatherElements(Builder &b, const Tensor &x, const Tensor &indices, int64_t axis);
/// The slices of `x` at the positions along the last axis of `indices`. The two share their first
/// `batchAxes` axes.
FailureOr<Tensor> gatherSlices(Builder &b, const Tensor &x, const Tensor &indices,
                               int64_t batchAxes);

/// As `gather`, but an index out of range gives zeros, and `x` and `indices` share their first
/// `batchAxes` axes. `axis` is not negative.
FailureOr<Tensor> gatherOrZero(Builder &b, const Tensor &x, const Tensor &indices, int64_t axis,
                               int64_t batchAxes);
/// Moves each entry of `axis` on by `shift` places, and those that pass the end to the start.
Tensor roll(Builder &b, const Tensor &x, int64_t axis, const Dim &shift);

/// How a new element meets the one that is there. Mean is for scatters only, and rounds integers
/// down.
enum class Combiner : uint8_t { Replace, Add, Multiply, Min, Max, Mean };

/// The inverses of the two gathers. Updates apply in row-major order.
FailureOr<Tensor> scatterElements(Builder &b, const Tensor &x, const Tensor &indices,
                                  const Tensor &updates, int64_t axis, Combiner combiner);
FailureOr<Tensor> scatterSlices(Builder &b, const Tensor &x, const Tensor &indices,
                                const Tensor &updates, Combiner combiner);
/// As `scatterSlices` for `i64` positions whose shapes fit, but skips one that is negative or past
/// the end.
Tensor scatterInRange(Builder &b, const Tensor &x, const Tensor &positions, const Tensor &updates,
                      Combiner combiner);

/// Writes `update` into `cache` along `axis`, from an offset for each entry of axis 0.
FailureOr<Tensor> updateCache(Builder &b, const Tensor &cache, const Tensor &update,
                              const Tensor &offsets, int64_t axis, bool circular);

struct CumulativeOptions {
  bool exclusive = false;
  bool reverse = false;
};
/// Running sums or products. `axis` may count from the end, and be known only at run time.
Tensor cumulate(Builder &b, const Tensor &x, const Dim &axis, Combiner combiner,
                const CumulativeOptions &options = {});

/// Reverses the first `lengths[i]` entries along `timeAxis`, for each entry `i` of `batchAxis`.
FailureOr<Tensor> reverseSequences(Builder &b, const Tensor &x, const Tensor &lengths,
                                   int64_t batchAxis, int64_t timeAxis);

/// Ends the run unless each of `lengths` is in `[0, steps]`.
void checkLengths(Builder &b, const Tensor &lengths, const Dim &steps);

/// Views `x` as `[before, length, after]` around an axis that may be known only at run time.
/// `marks` is what `markAxes` gives for it, and may leave out trailing axes.
Tensor viewAroundAxis(Builder &b, const Tensor &x, ArrayRef<Condition> marks);

} // namespace tensorc
