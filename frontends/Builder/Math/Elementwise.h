// Activations and the other elementwise functions that are more than one operator.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// Each of these gives NaN for NaN, except `thresholdedRelu` and `shrink`, which give 0.
Scalar relu(const Scalar &x);
Scalar leakyRelu(const Scalar &x, const Scalar &slope);
Scalar thresholdedRelu(const Scalar &x, const Scalar &threshold);
Scalar elu(const Scalar &x, const Scalar &alpha);
Scalar selu(const Scalar &x, const Scalar &alpha, const Scalar &gamma);
Scalar celu(const Scalar &x, const Scalar &alpha);
Scalar hardSigmoid(const Scalar &x, const Scalar &slope, const Scalar &offset);
Scalar hardSwish(const Scalar &x);
Scalar swish(const Scalar &x, const Scalar &sharpness);
Scalar softplus(const Scalar &x);
Scalar softsign(const Scalar &x);
Scalar mish(const Scalar &x);
Scalar gelu(const Scalar &x);
Scalar geluTanh(const Scalar &x);
Scalar shrink(const Scalar &x, double threshold, double bias);
Scalar isInfinite(const Scalar &x, bool findsPositive, bool findsNegative);
Scalar sign(const Scalar &x);
/// `high` wins if it is below `low`. Unlike `clamp`, this is one instruction for each bound.
Scalar clip(const Scalar &x, const Scalar &low, const Scalar &high);

/// The base and the exponent may be of any two types. The result has the compute type of the base.
Scalar power(const Scalar &base, const Scalar &exponent);
/// A right shift of a signed type copies the sign bit. A count that is negative, or is the width or
/// more, shifts every bit out.
Scalar shift(const Scalar &x, const Scalar &count, bool left);

/// The two ends of a range, either of which may be the greater.
struct Interval {
  Scalar low;
  Scalar high;
};
/// Rounds `x` to one of `levels` evenly spaced points of `from`, and gives that point of `to`.
Scalar fakeQuantize(const Scalar &x, const Interval &from, const Interval &to, int64_t levels);

/// Ends the run if an integer `divisor` holds a 0.
void checkDivisor(Builder &b, const Tensor &divisor);

/// The numbers from `start` by `step`, up to and not including `limit`. All three have one type.
Tensor range(Builder &b, const Scalar &start, const Scalar &limit, const Scalar &step);

} // namespace tensorc
