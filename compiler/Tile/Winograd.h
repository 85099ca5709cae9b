// Convolutions of 3x3 taps, and those along one axis, by Winograd's minimal filtering.
#pragma once

#include "compiler/Tile/Contraction.h"

namespace tensorc {

struct Winograd {
  /// Fails when the kernel's root is no such convolution.
  static std::optional<Winograd> match(const Kernel &kernel);
  /// Emits the whole kernel, whose schedule is one of Winograd's.
  void emit(Kernel &kernel, ScheduleAttr schedule) const {
    heightAxis ? emitSquares(kernel, schedule) : emitLine(kernel, schedule);
  }

  /// Of the image's window. Its slices of a volume count as more channels.
  Index getChannels(const KernelOp &op) const { return convolution.getDepth(op) / 9; }

  Contraction convolution;
  /// The axes of the input. A signal has no height.
  std::optional<unsigned> heightAxis;
  unsigned widthAxis, channelAxis;
  int64_t dilation = 1;
  /// The axis of a volume along which the window takes several slices.
  std::optional<unsigned> sliceAxis;

private:
  void emitSquares(Kernel &kernel, ScheduleAttr schedule) const;
  void emitLine(Kernel &kernel, ScheduleAttr schedule) const;
};

} // namespace tensorc
