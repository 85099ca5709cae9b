// Ops that read images at coordinates that are data. Images are `[batch, channels, spatial...]`.
#pragma once

#include "frontends/Builder/Layers/Conv.h"
#include "frontends/Builder/Layers/Interpolation.h"

namespace tensorc {

enum class SamplePadding : uint8_t { Zeros, Border, Reflection };

struct GridSampleOptions {
  Interpolation interpolation = Interpolation::Linear;
  SamplePadding padding = SamplePadding::Zeros;
  /// Whether -1 and 1 are the centres of the outermost elements, rather than their outer edges.
  bool alignCorners = false;
};
/// `grid` is `[batch, result's spatial..., coordinates]`, with the innermost axis's coordinate
/// first.
FailureOr<Tensor> gridSample(Builder &b, const Tensor &x, const Tensor &grid,
                             const GridSampleOptions &options);
/// The grid that applies a `[batch, n, n + 1]` affine map to an image with `n` `spatial` sizes.
FailureOr<Tensor> affineGrid(Builder &b, const Tensor &transform, ArrayRef<Dim> spatial,
                             bool alignCorners);

struct RegionOptions {
  int64_t height = 1;
  int64_t width = 1;
  /// From the regions' coordinates to the image's.
  double scale = 1;
};
struct RoiAlignOptions {
  RegionOptions bins;
  /// Along each side of a bin. With 0, about one for each element.
  int64_t samples = 0;
  /// Takes the greatest weighted element instead of the mean of the samples.
  bool takesMax = false;
  bool halfPixel = true;
};
/// Pools each row `(x1, y1, x2, y2)` of `regions`, from the image that `images` names, into bins.
FailureOr<Tensor> roiAlign(Builder &b, const Tensor &x, const Tensor &regions, const Tensor &images,
                           const RoiAlignOptions &options);
/// The greatest element of each bin, for rows `(image, x1, y1, x2, y2)` rounded to whole elements.
FailureOr<Tensor> maxRoiPool(Builder &b, const Tensor &x, const Tensor &regions,
                             const RegionOptions &options);

/// Samples each row `(y1, x1, y2, x2)` of `boxes` from corner to corner. The coordinates are
/// fractions of the image that `images` names, and a sample outside it is `outside`.
FailureOr<Tensor> cropAndResize(Builder &b, const Tensor &x, const Tensor &boxes,
                                const Tensor &images, const RegionOptions &size,
                                Interpolation interpolation, double outside);

struct Deformation {
  /// `[batch, groups * taps * spatial rank, result's spatial...]`.
  Tensor offsets;
  /// `[batch, groups * taps, result's spatial...]`.
  std::optional<Tensor> mask;
  int64_t groups = 1;
};
/// A convolution each of whose taps is moved by an offset, and read by linear interpolation.
FailureOr<Tensor> deformConv(Builder &b, const Tensor &x, const Tensor &weights,
                             const Deformation &deformation, const ConvOptions &options);

} // namespace tensorc
