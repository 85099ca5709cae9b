// The most arithmetic that this machine can do, as a yardstick for kernels.
#pragma once

#include <cstdint>

namespace tensorc {

/// The FLOP/s of `threads` threads that do nothing but f32 multiply-adds, in the widest registers.
double measurePeakFlops(int64_t threads);

} // namespace tensorc
