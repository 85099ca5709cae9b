// Reductions, and the ops that normalise by one.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// On bools, Min is "all" and Max is "any".
enum class Reduction : uint8_t {
  Sum,
  Product,
  Min,
  Max,
  Mean,
  L1,
  L2,
  SumSquare,
  LogSum,
  LogSumExp
};

/// Reduces distinct axes, none of them negative. With no axes, each element is reduced by itself.
Tensor reduce(Builder &b, const Tensor &x, Reduction kind, ArrayRef<int64_t> axes, bool keepDims);
/// The same for axes that may count from the end, or be known only at run time.
Tensor reduceAxes(Builder &b, const Tensor &x, Reduction kind, ArrayRef<Dim> axes, bool keepDims);

struct ArgReduceOptions {
  bool smallest = false;
  /// Which of several equal elements to report.
  bool last = false;
  bool keepDims = false;
};
/// The position of the greatest element along `axis`, as `i64`. NaN beats every number.
Tensor argReduce(Builder &b, const Tensor &x, int64_t axis, const ArgReduceOptions &options);

Tensor softmax(Builder &b, const Tensor &x, int64_t axis);
Tensor logSoftmax(Builder &b, const Tensor &x, int64_t axis);
/// 1 at the first of the greatest elements along `axis`, and 0 elsewhere.
Tensor hardmax(Builder &b, const Tensor &x, int64_t axis);

} // namespace tensorc
