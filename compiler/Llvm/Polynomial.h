// What the elementary functions of f32 and of f64 share.
#pragma once

#include "compiler/Support/Formula.h"

#include <limits>

namespace tensorc::elementary {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// Adding one of these rounds to an integer, and leaves that in the low bits of the sum.
constexpr double roundingBias32 = 0x1.8p23;
constexpr double roundingBias64 = 0x1.8p52;

/// Unlike `min` and `max`, these keep NaN, in one instruction.
inline Formula atMost(Formula x, double limit) { return select(x > limit, limit, x); }
inline Formula atLeast(Formula x, double limit) { return select(x < limit, limit, x); }

/// `a * b + c`, which is rounded once or twice.
Formula multiplyAdd(Formula a, Formula::Operand b, Formula::Operand c);
/// Coefficients start from the constant term.
Formula polynomial(Formula x, ArrayRef<double> coefficients);

/// A positive f64 that is not subnormal, as `mantissa * 2^exponent`. The mantissa lies between the
/// roots of 1/2 and 2.
struct Binade {
  static Binade of(Formula x);
  Formula mantissa, exponent;
};
/// The logarithm of `x`, which is `finite` if that is positive and finite.
Formula finishLogarithm(Formula x, Formula finite);
/// `x^y` with the sign and the special cases of C, from `|x|^y`.
Formula finishPower(Formula x, Formula y, Formula magnitude);

/// Of an f64 that is not negative. The fit is of `(atan(t) / t - 1) / t^2` in `t^2`, up to
/// tan(pi/8).
Formula arcTangent(Formula x, ArrayRef<double> fit);

/// Of an f64. The fit is of `(asin(t) / t - 1) / t^2` in `t^2`, up to 1/2.
class ArcSine {
public:
  ArcSine(Formula x, ArrayRef<double> fit);
  Formula get() const;
  /// The arc cosine.
  Formula getComplement() const;

private:
  Formula x, isSmall;
  /// The arc sine of `|x|` if that is small, and else half of its arc cosine.
  Formula angle;
};

} // namespace tensorc::elementary
