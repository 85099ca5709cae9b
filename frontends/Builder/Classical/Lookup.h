// Constant tables, and searches of them from a body.
#pragma once

#include "frontends/Builder/Core/Generic.h"

namespace tensorc {

/// A constant vector. For integers, `type` is 64 bits wide, and for reals it is `f32` or `f64`.
Tensor createVector(Builder &b, ArrayRef<int64_t> values, Type type = {});
Tensor createVector(Builder &b, ArrayRef<double> values, Type type);

/// A signed integer as wide as the float, in the same order. Both zeros give 0. NaN lies beyond the
/// infinities.
int64_t toOrdinal(float x);
int64_t toOrdinal(double x);
Scalar toOrdinal(const Scalar &x);

/// How many of the `count` ascending entries of `table` from `start` on are less than `key`.
/// `count` is from 1 to `most`.
Scalar countBelow(const Tensor &table, const Scalar &start, const Scalar &count, int64_t most,
                  const Scalar &key);

/// Finds integers in a list. Make it outside the body that uses it.
class Dictionary {
public:
  Dictionary(Builder &b, ArrayRef<int64_t> keys);

  /// The position at which the integer `key` first occurs, or -1, as an `i64`.
  Scalar find(const Scalar &key) const;

private:
  int64_t least = 0;
  int64_t greatest = -1;
  /// Keys that lie close together need no search: `positions` then has an entry for each integer
  /// from the least to the greatest.
  std::optional<Tensor> sorted;
  Tensor positions;
};

} // namespace tensorc
