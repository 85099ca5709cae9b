// 3x3 convolutions by Winograd's minimal filtering.
#pragma once

#include "compiler/Tile/Contraction.h"

namespace tensorc {

struct Winograd {
  /// Fails when the kernel's root is no such convolution.
  static std::optional<Winograd> match(const Kernel &kernel);
  /// Emits the whole kernel, whose schedule is one of Winograd's.
  void emit(Kernel &kernel, ScheduleAttr schedule) const;

  Contraction convolution;
  /// The axes of the input.
  unsigned heightAxis, widthAxis, channelAxis;
};

} // namespace tensorc
