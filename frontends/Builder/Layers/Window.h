// The geometry of a window that slides over the spatial axes, as in convolution and pooling.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// The Same modes pad so that the output has `ceil(size / stride)` entries. An odd one out goes
/// at the end for Upper and at the start for Lower.
enum class AutoPad : uint8_t { Explicit, Valid, SameUpper, SameLower };

/// Each list has an entry for each spatial axis, or is empty for the default.
struct Window {
  SmallVector<int64_t> strides;
  SmallVector<int64_t> dilations;
  SmallVector<int64_t> padsBefore;
  SmallVector<int64_t> padsAfter;
  AutoPad autoPad = AutoPad::Explicit;
  /// Also count a last window that hangs over the end, if it starts before the trailing padding.
  bool ceilMode = false;
  /// With `ceilMode`: count that window even if it starts in the trailing padding.
  bool keepsWindowInPadding = false;
  /// An axis that is shorter than the window by less than a stride has one window, which hangs over
  /// the end. One that is shorter by less than two strides has none.
  bool mayExceedInput = false;

  /// Fills in the defaults, and checks the lists.
  LogicalResult complete(Builder &b, int64_t spatialRank);
};

/// A window laid over an input, with an entry for each spatial axis.
struct WindowPlacement {
  SmallVector<int64_t> strides;
  SmallVector<int64_t> dilations;
  Shape kernel;
  Shape output;
  Shape before;
  Shape after;
  /// How far the last window reaches past the padding.
  Shape overhang;
  /// Whether there may be a window none of whose taps is in the input.
  bool mayMissInput = false;

  /// Makes the overhang a part of the padding, for the averages that count padding.
  void padOverhang();
  /// Moves the channels of `x` from axis 1 to the end, and pads it so that every window fits.
  Tensor prepareInput(Builder &b, const Tensor &x, const Scalar &padding) const;
  /// The same for a tensor whose spatial axes start at `firstAxis`.
  Tensor padImage(Builder &b, const Tensor &x, const Scalar &padding, size_t firstAxis = 1) const;
  /// The index into the padded input on a spatial axis, from the loops over outputs and taps.
  AffineExpr getInputIndex(Builder &b, int64_t axis, int64_t outputLoop, int64_t tapLoop) const;
};

/// `x` is `[batch, channels, spatial...]`.
FailureOr<WindowPlacement> placeWindow(Builder &b, const Tensor &x, ArrayRef<Dim> kernel,
                                       Window window);

} // namespace tensorc
