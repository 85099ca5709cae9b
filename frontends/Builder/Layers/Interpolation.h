// Reading a tensor between its elements, for the bodies of ops that resample.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

enum class Interpolation : uint8_t { Nearest, Linear, Cubic };

struct Filter {
  Interpolation kind = Interpolation::Linear;
  /// The slope of Keys's cubic kernel at distance 1.
  double cubicSlope = -0.75;

  /// The distance at which a linear or cubic filter's weight ends.
  int64_t getRadius() const { return kind == Interpolation::Cubic ? 2 : 1; }
  Scalar getWeight(const Scalar &distance) const;
};

/// An element that contributes along one axis. Both fields are floats.
struct Tap {
  Scalar position;
  Scalar weight;
};
using Taps = SmallVector<Tap, 4>;

/// The elements around `coordinate`, where element `i` stands at `i`. Nearest rounds ties to even.
Taps getTaps(const Scalar &coordinate, const Filter &filter);
/// Gives no weight to the taps that lie outside an axis of `size`.
Taps dropOutside(Taps taps, const Dim &size);

/// An index as a float. It goes through `i32`, which vector units convert directly.
Scalar toCoordinate(const Scalar &index, Type type);
/// The index of the element nearest to a whole-numbered `position`, on an axis of `size`.
Scalar toClampedIndex(const Scalar &position, const Dim &size);

/// `weight * element`, but 0 for no weight, even if the element is not finite.
Scalar weigh(const Scalar &weight, const Scalar &element);

/// The weighted elements of `x` at each combination of taps. `taps` has a list for each axis from
/// `firstAxis` on, and `at` gives the index on the other axes. A tap outside reads the edge.
Scalars getWeightedElements(Builder &b, const Tensor &x, Scalars at, int64_t firstAxis,
                            ArrayRef<Taps> taps);
/// Their sum.
Scalar interpolate(Builder &b, const Tensor &x, Scalars at, int64_t firstAxis, ArrayRef<Taps> taps);

/// Requires that no axis in `sizes` is empty, unless the result of `shape` is.
void requireSamples(Builder &b, ArrayRef<Dim> sizes, ArrayRef<Dim> shape);

} // namespace tensorc
