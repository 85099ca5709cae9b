// Finds the tiles of a float convolution that Winograd's transforms would spoil.
//
// The transforms mix all the pixels of a tile, so each output gets an error in proportion to the
// largest of them, also where its own window does not hold that one. A NaN or an infinity spreads
// to all. Such a tile takes the direct sum instead.
#pragma once

#include "compiler/Tile/Task.h"

namespace tensorc {

class WinogradGuard {
public:
  /// For a block of so many tiles, each of `side` x `side` outputs.
  WinogradGuard(Task &task, const Index &tiles, int64_t side);

  /// Judges the tile at `position` of the block. `patch` is its input, over (height, width,
  /// channel). `sizes` counts the channels, and its outputs that lie in the image.
  void examine(const Index &position, const StridedAccess &patch, ArrayRef<Index> sizes) const;
  /// A number that is positive if that tile must take the direct sum.
  Index getExcess(const Index &position) const;

private:
  ImplicitLocOpBuilder &b;
  int64_t side;
  /// Buffers of `i32`: the magnitudes that `examine` compares, and its verdicts.
  Value peaks, excesses;
};

/// Judges a whole run of a signal, over (position, channel), and gives a number that is positive if
/// it must take the direct sum. `getCapacity` bounds its length, outside the loop over tasks.
Index emitRunExcess(Task &task, const StridedAccess &run, ArrayRef<Index> sizes,
                    function_ref<Index()> getCapacity);

} // namespace tensorc
