// Elementary functions of f32 scalars and vectors, as arithmetic without branches. Infinities, NaN,
// signed zeros and subnormals are as in C. docs/accuracy.md gives each one's error.
#pragma once

#include "compiler/Support/Formula.h"

namespace tensorc::elementary {

Formula exp(Formula x);
/// The same bits in fewer instructions, for a multiple of 16 lanes.
Formula expOnAvx512(Formula x);
/// `1 + exp(x)`, as in a sigmoid, with at most the error of those two steps.
Formula onePlusExp(Formula x);
Formula tanh(Formula x);
Formula erf(Formula x);

// The rest compute in f64 and round once.
Formula exp2(Formula x);
Formula expm1(Formula x);
Formula log(Formula x);
Formula log2(Formula x);
Formula log10(Formula x);
Formula log1p(Formula x);
Formula pow(Formula x, Formula y);
Formula sinh(Formula x);
Formula cosh(Formula x);
Formula asinh(Formula x);
Formula acosh(Formula x);
Formula atanh(Formula x);
Formula asin(Formula x);
Formula acos(Formula x);
Formula atan(Formula x);

/// The largest magnitude at which the three functions below are accurate.
constexpr double trigonometricLimit = 0x1p20;
Formula sin(Formula x);
Formula cos(Formula x);
Formula tan(Formula x);

} // namespace tensorc::elementary
