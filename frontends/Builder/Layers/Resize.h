// Resampling onto a regular grid.
#pragma once

#include "frontends/Builder/Layers/Interpolation.h"

namespace tensorc {

/// How a position in the result maps to one in the input. The names are those of ONNX's Resize.
enum class GridAlignment : uint8_t {
  HalfPixel,
  HalfPixelSymmetric,
  PytorchHalfPixel,
  TfHalfPixel,
  AlignCorners,
  Asymmetric,
  Crop
};
/// Simple rounds down when enlarging and up when shrinking.
enum class NearestRounding : uint8_t { HalfDown, HalfUp, Floor, Ceil, Simple };
/// The last two scale every axis alike, so that the result fits within the sizes or covers them.
enum class AspectPolicy : uint8_t { Stretch, NotLarger, NotSmaller };

struct ResizeOptions {
  /// Distinct, and not negative.
  SmallVector<int64_t> axes;
  /// One of these has an entry for each of `axes`, and the other is empty.
  Scalars scales;
  Shape sizes;
  AspectPolicy aspect = AspectPolicy::Stretch;
  /// Whether `scales` only give the result's sizes, so that it covers the whole input.
  bool refitsScales = false;
  /// Is added to each of `scales` when a size is taken from it.
  double scaleSlack = 0;
  /// Scales that change no size count as 1. With this or `antialias`, that goes for each axis
  /// alone.
  bool skipsIdleAxes = false;

  Filter filter;
  NearestRounding rounding = NearestRounding::HalfDown;
  /// How near to halfway a coordinate counts as a tie, since it has been rounded.
  double tieTolerance = 0;
  /// Widens the filter when shrinking.
  bool antialias = false;
  /// With `antialias`: if any axis shrinks, narrows the filter of those that grow.
  bool narrowsFilter = false;
  /// Shares the weight of taps outside the input among the others, instead of repeating the edge.
  bool excludeOutside = false;

  GridAlignment alignment = GridAlignment::HalfPixel;
  /// For Crop: where each of `axes` starts and then where each ends, as fractions of its length.
  Scalars region;
  /// For Crop: the value of what lies outside the input.
  double extrapolation = 0;
};

FailureOr<Tensor> resize(Builder &b, const Tensor &x, const ResizeOptions &options);

} // namespace tensorc
