// The functions of Elementary.h for f64 scalars and vectors, under the same rules.
#pragma once

#include "compiler/Support/Formula.h"

namespace tensorc::elementary::f64 {

Formula exp(Formula x);
Formula exp2(Formula x);
Formula expm1(Formula x);
Formula log(Formula x);
Formula log2(Formula x);
Formula log10(Formula x);
Formula log1p(Formula x);
/// Exact wherever the true result is an f64.
Formula pow(Formula x, Formula y);
Formula erf(Formula x);
Formula sinh(Formula x);
Formula cosh(Formula x);
Formula tanh(Formula x);
Formula asinh(Formula x);
Formula acosh(Formula x);
Formula atanh(Formula x);
Formula asin(Formula x);
Formula acos(Formula x);
Formula atan(Formula x);

/// Accurate up to `trigonometricLimit`.
Formula sin(Formula x);
Formula cos(Formula x);
Formula tan(Formula x);

} // namespace tensorc::elementary::f64
