// Ops that order elements. NaN is greater than every number, and equal elements keep their order.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

struct Ranking {
  Tensor values;
  /// Where each value stood on the axis, as `i64`.
  Tensor indices;
};
/// The `count` largest or smallest elements along `axis`, the most extreme first.
FailureOr<Ranking> topK(Builder &b, const Tensor &x, const Dim &count, int64_t axis, bool largest);

struct Distinct {
  Tensor values;
  /// Where each value first occurs.
  Tensor firstIndices;
  /// For each entry of the input, its place in `values`.
  Tensor inverse;
  Tensor counts;
};
/// The distinct slices along `axis`: ascending if `sorted`, else as they first occur.
FailureOr<Distinct> unique(Builder &b, const Tensor &x, int64_t axis, bool sorted);

} // namespace tensorc
