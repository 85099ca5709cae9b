// 3x3 convolutions by Winograd's minimal filtering.
#pragma once

#include "compiler/Tile/Contraction.h"

namespace tensorc {

struct Winograd {
  /// Fails when the kernel's root is no such convolution, or when the transforms would not pay.
  static std::optional<Winograd> match(const Kernel &kernel);
  /// Emits the whole kernel.
  void emit(Kernel &kernel) const;

  Contraction convolution;
  /// The side of a tile of outputs: 2 or 4.
  int64_t side;
  /// The axes of the input.
  unsigned heightAxis, widthAxis, channelAxis;
};

} // namespace tensorc
