// Loads whose addresses a body computes.
#pragma once

#include "compiler/Vectorize/Lanes.h"

namespace tensorc {

/// What becomes of a body whose lanes lie along one loop.
struct LaneUse {
  /// The ops that run once for all the lanes.
  int64_t scalarOps = 0;
  /// The loads that fetch each lane by itself.
  int64_t scatteredLoads = 0;
  /// Those of them whose addresses follow no stride.
  int64_t gathers = 0;
};
LaneUse getLaneUse(const Computation &computation, unsigned loop);

/// `count` elements whose stride only the run knows, with `emitAny` unless that is 0 or 1.
Value emitUnknownStride(ImplicitLocOpBuilder &b, Value buffer, const Index &offset,
                        const Index &stride, int64_t count, function_ref<Value()> emitAny);

/// The elements of a flat buffer at a vector of offsets.
Value emitGather(ImplicitLocOpBuilder &b, const Target &target, Value buffer, Value offsets);

} // namespace tensorc
