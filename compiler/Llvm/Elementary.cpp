// exp, tanh and erf fill the inner loops of transformers, so they work in f32 with minimax fits of
// the relative error. The others work in f64 with Taylor series. That doubles their cost, but makes
// them correctly rounded nearly always, and so exact wherever the true result is an f32.

#include "compiler/Llvm/Elementary.h"

#include "compiler/Dialect/Attributes.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <bit>
#include <limits>
#include <numbers>

using namespace tensorc;
using Operand = Formula::Operand;

static constexpr double infinity = std::numeric_limits<double>::infinity();
static constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// Adding one of these rounds to an integer, and leaves that in the low bits of the sum.
static constexpr double roundingBias32 = 0x1.8p23;
static constexpr double roundingBias64 = 0x1.8p52;

static Formula widen(Formula x) { return x.to(x.getBuilder().getF64Type()); }
static Formula narrow(Formula x) { return x.to(x.getBuilder().getF32Type()); }

/// Unlike `min` and `max`, these keep NaN, in one instruction.
static Formula atMost(Formula x, double limit) { return select(x > limit, limit, x); }
static Formula atLeast(Formula x, double limit) { return select(x < limit, limit, x); }

/// `a * b + c`. No formula here relies on it being rounded once.
static Formula multiplyAdd(Formula a, Operand b, Operand c) {
  if (!readTarget(a.getBuilder().getBlock()->getParentOp()).hasFma())
    return a * b + c;
  return a.apply<math::FmaOp>(Value(a.like(b)), Value(a.like(c)));
}

/// Coefficients start from the constant term.
static Formula polynomial(Formula x, ArrayRef<double> coefficients) {
  Formula sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = multiplyAdd(sum, x, coefficient);
  return sum;
}

static constexpr double inverseFactorial(int n) { return n < 2 ? 1 : inverseFactorial(n - 1) / n; }

Formula elementary::exp(Formula x) {
  // x = n ln 2 + r. The lower limit gives n = -254, for which both scales below are zero: masked
  // attention scores then cost no slow underflow.
  x = atMost(atLeast(x, -176), 89);
  constexpr double bias = roundingBias32 + 2 * 127;
  Formula biased = multiplyAdd(x, std::numbers::log2e, bias);
  Formula n = biased - bias;
  constexpr double ln2High = 0x1.63p-1;
  Formula r = multiplyAdd(n, ln2High - std::numbers::ln2, multiplyAdd(n, -ln2High, x));
  Formula power =
      polynomial(r, {1, 1, 0.49999994, 0.166665211, 0.041668389, 0.00836873706, 0.00138145615});

  // 2^n as two factors, which are normal numbers even when the result overflows or is subnormal.
  Builder &b = x.getBuilder();
  Formula exponents = biased.bitcast(b.getI32Type());
  Formula first = (exponents >> 1) << 23;
  Formula second = (exponents << 23) - first;
  return power * first.bitcast(b.getF32Type()) * second.bitcast(b.getF32Type());
}

/// An odd function that tends to 1, as `x P(x^2) / Q(x^2)`. Past `limit` the ratio is held, so the
/// product passes 1 and is cut to exactly that.
static Formula sigmoidal(Formula x, double limit, ArrayRef<double> p, ArrayRef<double> q) {
  Formula square = atMost(x * x, limit * limit);
  Formula numerator = polynomial(square, p);
  return atMost(atLeast(x * (numerator / polynomial(square, q)), -1), 1);
}

Formula elementary::tanh(Formula x) {
  return sigmoidal(x, 8.5, {1, 0.134158581, 0.00353707653, 2.12993491e-05, 1.43329721e-08},
                   {1, 0.467491835, 0.0260344837, 0.000335376913, 8.17186788e-07});
}

Formula elementary::erf(Formula x) {
  return sigmoidal(
      x, 3.875,
      {1.12837923, 0.184698731, 0.0520533025, 0.00353630236, 0.000282480672, 2.13103704e-06},
      {1, 0.497018725, 0.111803435, 0.0145089142, 0.00111198262, 3.88021144e-05});
}

namespace {
/// e^x as `scale * (1 + excess)`, where `scale` is a power of two.
struct Exponential {
  Formula scale;
  Formula excess;
  Formula get() const { return multiplyAdd(scale, excess, scale); }
  Formula getMinusOne() const { return multiplyAdd(scale, excess, scale - 1); }
};
} // namespace

/// Of an f64, to 36 bits. Saturates well outside the range of f32.
static Exponential wideExp(Formula x) {
  x = atMost(atLeast(x, -200), 200);
  constexpr double bias = roundingBias64 + 1023;
  Formula biased = multiplyAdd(x, std::numbers::log2e, bias);
  Formula r = multiplyAdd(biased - bias, -std::numbers::ln2, x);
  SmallVector<double> series;
  for (int degree = 1; degree <= 9; ++degree)
    series.push_back(inverseFactorial(degree));
  Builder &b = x.getBuilder();
  return {(biased.bitcast(b.getI64Type()) << 52).bitcast(b.getF64Type()),
          r * polynomial(r, series)};
}

/// Of an f64 that is not subnormal, to 39 bits.
static Formula wideLog(Formula x) {
  // x = m 2^e, with m between the roots of 1/2 and 2; log m = 2 atanh((m - 1) / (m + 1)).
  Builder &b = x.getBuilder();
  constexpr auto bitsOf = [](double value) { return std::bit_cast<int64_t>(value); };
  constexpr int64_t lowest = bitsOf(std::numbers::sqrt2 / 2);
  Formula bits = x.bitcast(b.getI64Type()) + (bitsOf(1) - lowest);
  Formula e = ((bits >> 52) | bitsOf(0x1p52)).bitcast(b.getF64Type()) - (0x1p52 + 1023);
  Formula m = ((bits & ((int64_t(1) << 52) - 1)) + lowest).bitcast(b.getF64Type());
  Formula s = (m - 1) / (m + 1);
  Formula series = s * polynomial(s * s, {2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13});
  Formula finite = multiplyAdd(e, std::numbers::ln2, series);
  Formula positive = select(x < infinity, finite, x);
  return select(x > 0, positive, select(x == 0, x.like(-infinity), notANumber));
}

static Formula wideLog1p(Formula x) {
  Formula nearZero = x * multiplyAdd(x, -0.5, 1);
  Formula elsewhere = wideLog(x + 1);
  return select(abs(x) < 0x1p-20, nearZero, elsewhere);
}

Formula elementary::exp2(Formula x) { return narrow(wideExp(widen(x) * std::numbers::ln2).get()); }
Formula elementary::expm1(Formula x) {
  return copySign(narrow(wideExp(widen(x)).getMinusOne()), x);
}
Formula elementary::log(Formula x) { return narrow(wideLog(widen(x))); }
Formula elementary::log2(Formula x) { return narrow(wideLog(widen(x)) * std::numbers::log2e); }
Formula elementary::log10(Formula x) { return narrow(wideLog(widen(x)) * std::numbers::log10e); }
Formula elementary::log1p(Formula x) { return narrow(wideLog1p(widen(x))); }

Formula elementary::pow(Formula x, Formula y) {
  Formula logarithm = wideLog(widen(abs(x)));
  Formula magnitude = narrow(wideExp(logarithm * widen(y)).get());
  magnitude = select((abs(x) == 1) & (abs(y) == infinity), 1, magnitude);
  auto isWhole = [](Formula value) { return value.apply<math::TruncOp>() == value; };
  Formula whole = isWhole(y);
  Formula result = select(whole & ~isWhole(y * 0.5), copySign(magnitude, x), magnitude);
  result = select((x < 0) & (x > -infinity) & ~whole, notANumber, result);
  return select((y == 0) | (x == 1), 1, result);
}

Formula elementary::sinh(Formula x) {
  Formula t = wideExp(widen(abs(x))).getMinusOne();
  return copySign(narrow((t + t / (t + 1)) * 0.5), x);
}

Formula elementary::cosh(Formula x) {
  Formula t = wideExp(widen(abs(x))).get();
  return narrow((t + 1 / t) * 0.5);
}

Formula elementary::asinh(Formula x) {
  Formula a = widen(abs(x));
  Formula finite = narrow(wideLog1p(a + a * a / (sqrt(multiplyAdd(a, a, 1)) + 1)));
  return select(abs(x) == infinity, x, copySign(finite, x));
}

Formula elementary::acosh(Formula x) {
  Formula a = widen(x);
  return select(x < 1, notANumber, narrow(wideLog(a + sqrt(multiplyAdd(a, a, -1)))));
}

Formula elementary::atanh(Formula x) {
  Formula a = widen(abs(x));
  return copySign(narrow(wideLog1p((a + a) / (1 - a)) * 0.5), x);
}

/// sin(x + phase pi) of an f64, to 30 bits.
static Formula wideSin(Formula x, double phase) {
  // x = (k - phase) pi + r. The high part of pi is short enough for its multiples to be exact.
  constexpr double piHigh = 0x1.921fb544p+1;
  constexpr double piLow = 0x1.0b4611a626331p-33;
  Formula biased = multiplyAdd(x, std::numbers::inv_pi, phase) + roundingBias64;
  Formula turns = (biased - roundingBias64) - phase;
  Formula r = multiplyAdd(turns, -piLow, multiplyAdd(turns, -piHigh, x));
  SmallVector<double> series;
  for (int term = 0; term < 7; ++term)
    series.push_back((term % 2 ? -1 : 1) * inverseFactorial(2 * term + 1));
  Builder &b = x.getBuilder();
  Formula sine = (r * polynomial(r * r, series)).bitcast(b.getI64Type());
  return (sine ^ (biased.bitcast(b.getI64Type()) << 63)).bitcast(b.getF64Type());
}

Formula elementary::sin(Formula x) { return narrow(wideSin(widen(x), 0)); }
Formula elementary::cos(Formula x) { return narrow(wideSin(widen(x), 0.5)); }

Formula elementary::tan(Formula x) {
  Formula sine = wideSin(widen(x), 0);
  return narrow(sine / wideSin(widen(x), 0.5));
}

/// The angle of a point in the first quadrant, of f64s that are not both 0 or infinite, to 35 bits.
static Formula wideAngle(Formula y, Formula x) {
  // A reflection in the diagonal and a turn by pi/4 bring the slope within tan(pi/8).
  Formula isSteep = y > x;
  Formula low = select(isSteep, x, y), high = select(isSteep, y, x);
  Formula isTurned = low > high * (std::numbers::sqrt2 - 1);
  Formula slope = select(isTurned, low - high, low) / select(isTurned, low + high, high);
  SmallVector<double> series;
  for (int term = 0; term < 12; ++term)
    series.push_back((term % 2 ? -1. : 1.) / (2 * term + 1));
  Formula turn = select(isTurned, x.like(std::numbers::pi / 4), 0);
  Formula angle = multiplyAdd(slope, polynomial(slope * slope, series), turn);
  return select(isSteep, std::numbers::pi / 2 - angle, angle);
}

Formula elementary::atan(Formula x) {
  Formula a = widen(abs(x));
  return copySign(narrow(wideAngle(a, a.like(1))), x);
}

Formula elementary::asin(Formula x) {
  Formula a = widen(abs(x));
  return copySign(narrow(wideAngle(a, sqrt(1 - a * a))), x);
}

Formula elementary::acos(Formula x) {
  Formula a = widen(abs(x));
  Formula angle = wideAngle(sqrt(1 - a * a), a);
  return narrow(select(x < 0, std::numbers::pi - angle, angle));
}
