// exp, tanh and erf fill the inner loops of transformers, so they work in f32 with minimax fits of
// the relative error. The others work in f64 with short series. That doubles their cost, but makes
// them correctly rounded nearly always, and so exact wherever the true result is an f32.

#include "compiler/Llvm/Elementary.h"

#include "compiler/Llvm/Polynomial.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numbers>

using namespace tensorc;
using namespace tensorc::elementary;

static Formula widen(Formula x) { return x.to(x.getBuilder().getF64Type()); }
static Formula narrow(Formula x) { return x.to(x.getBuilder().getF32Type()); }

static constexpr double inverseFactorial(int n) { return n < 2 ? 1 : inverseFactorial(n - 1) / n; }

namespace {
/// e^x as `power * 2^n`, for an x that is within the range of f32's results.
struct Reduction {
  Reduction(Formula x, int exponentBias)
      : biased(multiplyAdd(x, std::numbers::log2e, roundingBias32 + exponentBias)),
        n(biased - (roundingBias32 + exponentBias)),
        r(multiplyAdd(n, ln2High - std::numbers::ln2, multiplyAdd(n, -ln2High, x))) {}

  Formula getPower(double factor = 1) const {
    std::array fit = {1., 1., 0.49999994, 0.166665211, 0.041668389, 0.00836873706, 0.00138145615};
    for (double &coefficient : fit)
      coefficient *= factor;
    return polynomial(r, fit);
  }

  static constexpr double ln2High = 0x1.63p-1;
  /// x = n ln 2 + r. The low bits of `biased` hold n plus the exponent's bias.
  Formula biased, n, r;
};
} // namespace

Formula elementary::exp(Formula x) {
  // The lower limit gives n = -254, for which both scales below are zero: masked attention scores
  // then cost no slow underflow.
  Reduction reduced(atMost(atLeast(x, -176), 89), 2 * 127);
  Formula power = reduced.getPower();

  // 2^n as two factors, which are normal numbers even when the result overflows or is subnormal.
  Builder &b = x.getBuilder();
  Formula exponents = reduced.biased.bitcast(b.getI32Type());
  Formula first = (exponents >> 1) << 23;
  Formula second = (exponents << 23) - first;
  return power * first.bitcast(b.getF32Type()) * second.bitcast(b.getF32Type());
}

Formula elementary::expOnAvx512(Formula x) {
  OpBuilder &b = x.getBuilder();
  Reduction reduced(atMost(x, 89), 0);
  Formula power = reduced.getPower();
  constexpr int64_t lanes = 16, currentRounding = 4;
  Value all = arith::ConstantIntOp::create(b, x.getLoc(), -1, lanes);
  Value rounding = arith::ConstantIntOp::create(b, x.getLoc(), currentRounding, 32);
  Formula result = power;
  for (int64_t first = 0; first < cast<VectorType>(x.getType()).getNumElements(); first += lanes) {
    auto getPart = [&](Formula whole) -> Value {
      return whole.apply<vector::ExtractStridedSliceOp>(first, lanes, int64_t(1));
    };
    Value own = getPart(power);
    auto scaled = LLVM::CallIntrinsicOp::create(
        b, x.getLoc(), own.getType(), b.getStringAttr("llvm.x86.avx512.mask.scalef.ps.512"),
        {own, getPart(reduced.n), own, all, rounding});
    result = Formula(b, x.getLoc(), scaled.getResult(0))
                 .apply<vector::InsertStridedSliceOp>(Value(result), first, int64_t(1));
  }
  // This becomes the instruction's mask, so those lanes do not underflow.
  return select(x < -104, 0, result);
}

Formula elementary::onePlusExp(Formula x) {
  // The sum absorbs a tiny result, so one factor is enough: 2^(n - 1), which does not overflow.
  Reduction reduced(atMost(atLeast(x, -32), 89), 126);
  Builder &b = x.getBuilder();
  Formula scale = (reduced.biased.bitcast(b.getI32Type()) << 23).bitcast(b.getF32Type());
  return multiplyAdd(reduced.getPower(2), scale, 1);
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
  // log m = 2 atanh((m - 1) / (m + 1)).
  auto [m, e] = Binade::of(x);
  Formula s = (m - 1) / (m + 1);
  Formula series = s * polynomial(s * s, {2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13});
  return finishLogarithm(x, multiplyAdd(e, std::numbers::ln2, series));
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
  return finishPower(x, y, magnitude);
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

Formula elementary::atan(Formula x) {
  return copySign(narrow(arcTangent(widen(abs(x)), {-0.3333333327922454, 0.19999977248233528,
                                                    -0.1428415062973021, 0.11071354571200326,
                                                    -0.08624598215190177, 0.050479374320275223})),
                  x);
}

/// To 34 bits.
static ArcSine wideArcSine(Formula x) {
  return {widen(x),
          {0.16666666686085643, 0.07499992404401837, 0.044647663888135104, 0.03026913872858556,
           0.023611817008916063, 0.010574415516834683, 0.030974540371451798}};
}

Formula elementary::asin(Formula x) { return narrow(wideArcSine(x).get()); }
Formula elementary::acos(Formula x) { return narrow(wideArcSine(x).getComplement()); }
