// Ops that select, so that the size of their result depends on data.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// The row-major offsets of the true elements, as a vector of `i64`.
Tensor findTrue(Builder &b, const Tensor &mask);

/// The positions of the elements that are not zero, as a `[rank, count]` matrix of `i64`.
Tensor nonZero(Builder &b, const Tensor &x);

/// The entries of `axis` at which the flattened `mask` is true. It may have any length.
FailureOr<Tensor> compress(Builder &b, const Tensor &x, const Tensor &mask, int64_t axis);

struct SuppressionOptions {
  /// For each image and class.
  Scalar maxBoxes = 0;
  /// A box is dropped if its intersection over union with a better one exceeds this.
  Scalar maxOverlap = 0;
  /// A box must score more than this.
  Scalar minScore = -std::numeric_limits<double>::infinity();
  /// Whether a box is its centre and size, rather than two opposite corners.
  bool centered = false;
};
/// Gives a row `(image, class, box)` for each box that is kept. `boxes` is `[images, boxes, 4]` and
/// `scores` is `[images, classes, boxes]`.
FailureOr<Tensor> nonMaxSuppression(Builder &b, const Tensor &boxes, const Tensor &scores,
                                    const SuppressionOptions &options);

} // namespace tensorc
