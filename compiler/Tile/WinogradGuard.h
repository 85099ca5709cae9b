// Finds the tiles of a float convolution that Winograd's transforms would spoil.
//
// The transforms mix all the pixels of a tile, so each output gets an error in proportion to the
// largest of them, also where its own window does not hold that one. A NaN or an infinity spreads
// to all. Such a tile takes the direct sum instead.
#pragma once

#include "compiler/Tile/Task.h"

namespace tensorc {

/// Emits a number that is positive if the tile must take the direct sum. `patch` is its input, over
/// (height, width, channel). Of its `side` x `side` outputs, `height` x `width` lie in the image.
Index emitWinogradGuard(Task &task, const StridedAccess &patch, const Index &channels, int64_t side,
                        const Index &height, const Index &width);

} // namespace tensorc
