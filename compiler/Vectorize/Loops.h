// Vector loops for a generic on a tile.
#pragma once

#include "compiler/Vectorize/Lanes.h"

namespace tensorc {

/// Emits `computation`, from `start` on if that is given. `epilogue`, if not null, is applied to
/// each result in place of storing it.
void emitVectorLoops(ImplicitLocOpBuilder &b, const Target &target, const Computation &computation,
                     const Computation *epilogue = nullptr, ArrayRef<Index> start = {});

} // namespace tensorc
