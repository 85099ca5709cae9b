// The convolutions that are scheduled as Winograd's, for the passes that must know beforehand.
#pragma once

#include <cstdint>

namespace tensorc {

/// With fewer channels or filters, the transforms cost more than the products that they save.
inline constexpr int64_t winogradChannelMinimum = 16;

} // namespace tensorc
