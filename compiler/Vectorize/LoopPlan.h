// Decides which loop of an op runs in vectors, and which run several trips side by side.
#pragma once

#include "compiler/Vectorize/Lanes.h"

namespace tensorc {

struct LoopPlan {
  /// A parallel loop of which `trips` trips run side by side. Its last step goes back to end at the
  /// last trip.
  struct Jam {
    unsigned loop;
    int64_t trips;
  };

  LoopPlan(const Target &target, const Computation &c, const Computation *epilogue);

  unsigned vectorLoop = 0;
  /// 1 if the op runs in scalars.
  int64_t lanes = 1;
  /// Those of them that one register holds.
  int64_t registerLanes = 1;
  SmallVector<Jam, 2> jams;
  /// Whether the first input, or the only result, is contiguous along the last jam and not along
  /// the lanes. Four trips of it are then transposed in registers.
  bool transposesInput = false, transposesResult = false;
  /// Whether the trips of the only jam fill the gaps between the lanes of the result.
  bool interleavesResult = false;
  /// Whether the jam runs inside the loop of the lanes, and not around it.
  bool isJamInnermost = false;
  /// The loop whose trips are computed as one longer vector.
  std::optional<unsigned> stackedLoop;
  /// Whether computing a point twice gives the same results, so that steps may overlap.
  bool isRepeatable;
};

/// The op that folds one more value into this output, if partial results may be folded with it too.
Operation *findCombiner(const Computation &c, size_t output, const Target &target);

} // namespace tensorc
