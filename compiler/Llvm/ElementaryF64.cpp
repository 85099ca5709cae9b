// There is no wider type to work in, so an argument is reduced into a pair of f64s, and a result is
// added up from its smallest term. The polynomials interpolate at Chebyshev's nodes.

#include "compiler/Llvm/ElementaryF64.h"

#include "compiler/Dialect/Attributes.h"
#include "compiler/Llvm/Polynomial.h"

#include <numbers>

using namespace tensorc;
using namespace tensorc::elementary;
using std::numbers::ln2;

/// The high part has 32 bits, so its product with an exponent is exact.
static constexpr double ln2High = 0x1.62e42feep-1, ln2Low = 0x1.a39ef35793c76p-33;

namespace {
/// The number `high + low`, where `low` is much the smaller.
struct Pair {
  Formula high, low;
};
} // namespace

/// Exact, if `a` is a multiple of the last place of `b`, as when it is the larger.
static Pair addExactly(Formula a, Formula b) {
  Formula sum = a + b;
  return {sum, (a - sum) + b};
}

/// Exact, far from overflow and underflow.
static Pair multiplyExactly(Formula a, Formula b) {
  Formula product = a * b;
  // WebAssembly's multiply-add may round twice.
  if (Target target = readTarget(a.getBuilder().getBlock()->getParentOp());
      target.hasFma() && !target.has("simd128"))
    return {product, multiplyAdd(a, b, -product)};
  auto split = [](Formula x) -> Pair {
    Formula spread = x * (0x1p27 + 1);
    Formula high = spread - (spread - x);
    return {high, x - high};
  };
  Pair p = split(a), q = split(b);
  Formula error = multiplyAdd(p.high, q.high, -product);
  error = multiplyAdd(p.low, q.high, multiplyAdd(p.high, q.low, error));
  return {product, multiplyAdd(p.low, q.low, error)};
}

static Pair multiply(const Pair &a, const Pair &b) {
  Pair product = multiplyExactly(a.high, b.high);
  return {product.high, multiplyAdd(a.high, b.low, multiplyAdd(a.low, b.high, product.low))};
}

namespace {
/// e^x as `2^n * (1 + r + rest)`.
class Exponential {
public:
  /// At the lower limit both factors of 2^n are zero, so there is no slow underflow.
  explicit Exponential(Formula x, double lowest = -1418, std::optional<Formula> low = {})
      : exponents(x), r(x), rest(x) {
    x = atMost(atLeast(x, lowest), 711);
    constexpr double bias = roundingBias64 + 2 * 1023;
    Formula biased = multiplyAdd(x, std::numbers::log2e, bias), n = biased - bias;
    exponents = biased.bitcast(x.getBuilder().getI64Type());
    Formula exact = multiplyAdd(n, -ln2High, x);
    Pair reduced = addExactly(exact, low ? multiplyAdd(n, -ln2Low, *low) : n * -ln2Low);
    r = reduced.high;
    Formula series =
        polynomial(r, {0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333326136,
                       0.0013888888888883748, 0.00019841269874820627, 2.4801587325547743e-05,
                       2.7557255400206422e-06, 2.75572736431103e-07, 2.5105217004720745e-08,
                       2.0914686968086876e-09});
    rest = multiplyAdd(r, multiplyAdd(r, series, reduced.low), reduced.low);
  }

  /// Divided by `2^shift`. The scale is two factors, which are normal even when the result is not.
  Formula get(int shift = 0) const {
    Pair lead = addExactly(r.like(1), r);
    Formula all = exponents - shift, first = (all >> 1) << 52, second = (all << 52) - first;
    Type f64 = r.getBuilder().getF64Type();
    Formula scaled = (lead.high + (lead.low + rest)) * first.bitcast(f64);
    return scaled * second.bitcast(f64);
  }

  /// For an `x` from 2^-1000 to 710 in magnitude, whose lower limit is above -700.
  Formula getMinusOne() const {
    Formula half = ((exponents - 1024) << 52).bitcast(r.getBuilder().getF64Type());
    return multiplyAdd(half, rest, multiplyAdd(half, r, half - 0.5)) * 2;
  }

private:
  /// Holds `n + 2 * 1023` in its low bits.
  Formula exponents;
  Formula r, rest;
};
} // namespace

/// Below this, each odd function with slope 1 rounds to its argument.
static constexpr double tiny = 0x1p-60;

Formula f64::exp(Formula x) { return Exponential(x).get(); }

static Formula expOfPair(const Pair &x) {
  return Exponential(x.high, -1418, select(abs(x.high) < 1000, x.low, 0)).get();
}

Formula f64::exp2(Formula x) {
  return expOfPair(multiply({x, x.like(0)}, {x.like(ln2), x.like(0x1.abc9e3b39803fp-56)}));
}

Formula f64::expm1(Formula x) {
  Formula usual = Exponential(atMost(x, 710), -40).getMinusOne();
  return select(abs(x) < tiny, x, usual);
}

Formula f64::sinh(Formula x) {
  Exponential power(abs(x));
  Formula t = power.getMinusOne(), large = power.get(1);
  Formula usual = (t + t / (t + 1)) * 0.5;
  return select(abs(x) < tiny, x, copySign(select(abs(x) < 20, usual, large), x));
}

Formula f64::cosh(Formula x) {
  Formula half = Exponential(abs(x)).get(1);
  return half + 0.25 / half;
}

Formula f64::tanh(Formula x) {
  Formula t = Exponential(atMost(abs(x), 20) * 2).getMinusOne();
  Formula usual = copySign(t / (t + 2), x);
  return select(abs(x) < tiny, x, usual);
}

Formula f64::erf(Formula x) {
  Formula a = atMost(abs(x), 6), square = a * a;
  Formula excess =
      polynomial(square, {0.12837916709551256, -0.37612638903183543, 0.11283791670945006,
                          -0.02686617064323777, 0.0052239776071164225, -0.0008548325975389692,
                          0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
                          -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10});
  Formula small = multiplyAdd(a, excess, a);
  // From 1 on, `erfc(a) * exp(a^2)` is smooth in this ratio.
  Formula below = a - 2.5;
  Formula scaled = polynomial(
      below / (a + 2.5), {0.2108063640611436, -0.37173673394897294, 0.2517131932174488,
                          -0.12503305237891782, 0.03992253907546523, -0.003993701160123029,
                          -0.0026423659518134547, 0.0008759152875774328, 0.0002283799633257643,
                          -0.00012887483134837842, -3.4175718896856294e-05, 1.8596747731144528e-05,
                          7.499735050763299e-06, -2.2328516517555215e-06, -1.587633893127344e-06});
  Formula large = 1 - exp(-square) * scaled;
  return copySign(select(a < 1, small, large), x);
}

static Binade splitAnyBinade(Formula x) {
  Formula isSubnormal = x < std::numeric_limits<double>::min();
  Binade binade = Binade::of(x * select(isSubnormal, x.like(0x1p54), 1));
  return {binade.mantissa, binade.exponent - select(isSubnormal, x.like(54), 0)};
}

/// Plus a small `correction`. With `f = m - 1` and `s = f / (m + 1)`, the logarithm of `m` is
/// `2 atanh(s)`, in which `2 s` is `f - f^2 / 2 + s f^2 / 2`.
static Formula logOfBinade(const Binade &x, Formula correction) {
  Formula f = x.mantissa - 1;
  Formula s = f / (f + 2), z = s * s, halfSquare = f * 0.5 * f;
  Formula series = polynomial(z, {0.666666666666667, 0.39999999999899444, 0.2857142862600327,
                                  0.22222211130259875, 0.18182889455675105, 0.1533171061820642,
                                  0.14616585424934123});
  Formula low = multiplyAdd(x.exponent, ln2Low, correction);
  low = multiplyAdd(s, multiplyAdd(z, series, halfSquare), low);
  return multiplyAdd(x.exponent, ln2High, f - (halfSquare - low));
}

Formula f64::log(Formula x) {
  Binade binade = splitAnyBinade(x);
  return finishLogarithm(x, logOfBinade(binade, x.like(0)));
}

Formula f64::log1p(Formula x) {
  Formula sum = x + 1, lost = (x - (sum - 1)) / sum;
  Formula usual = finishLogarithm(sum, logOfBinade(Binade::of(sum), lost));
  return select(abs(x) < tiny, x, usual);
}

/// To 64 bits, of a positive finite number: `2 s + s^3 (2/3 + z P(z))`, with `z = s^2`.
static Pair logInPair(Formula x) {
  auto [m, exponent] = splitAnyBinade(x);
  Formula f = m - 1, zero = x.like(0);
  Pair divisor = addExactly(x.like(1), m);
  Formula inverse = 1 / divisor.high, s = f * inverse;
  Pair back = multiplyExactly(s, divisor.high);
  Formula sLow = multiplyAdd(-s, divisor.low, (f - back.high) - back.low) * inverse;
  Pair z = multiplyExactly(s, s);
  Formula series = polynomial(
      z.high, {0.4, 0.28571428571429364, 0.22222222221655885, 0.18181818335392802,
               0.15384594962518428, 0.13334804693847518, 0.11706236339486488, 0.11723178623919275});
  Pair factor = addExactly(x.like(2. / 3), z.high * series);
  factor.low = factor.low + 0x1.5555555555555p-55;
  Pair cubic = multiply(multiply(z, {s, zero}), factor);
  Pair first = addExactly(exponent * ln2High, s + s), second = addExactly(first.high, cubic.high);
  Formula low = multiplyAdd(sLow, polynomial(z.high, {2, 2, 2}), cubic.low);
  return addExactly(second.high, multiplyAdd(exponent, ln2Low, low + first.low + second.low));
}

static Formula scaleLogarithm(Formula x, double high, double low) {
  Pair logarithm = logInPair(x);
  Pair scaled = multiply(logarithm, {x.like(high), x.like(low)});
  return finishLogarithm(x, scaled.high + scaled.low);
}

Formula f64::log2(Formula x) {
  return scaleLogarithm(x, std::numbers::log2e, 0x1.777d0ffda0d24p-56);
}
Formula f64::log10(Formula x) {
  return scaleLogarithm(x, std::numbers::log10e, 0x1.95355baaafad3p-57);
}

Formula f64::pow(Formula x, Formula y) {
  Pair logarithm = logInPair(abs(x));
  logarithm.high = finishLogarithm(abs(x), logarithm.high);
  // Past this, any base but 1 overflows or vanishes.
  Formula bounded = atMost(atLeast(y, -0x1p70), 0x1p70);
  return finishPower(x, y, expOfPair(multiply(logarithm, {bounded, y.like(0)})));
}

/// `log1p(excess)`, where that is `log(2 a)` for a huge `a`, at which `excess` has overflowed.
static Formula logOfArea(Formula a, Formula excess) {
  Formula isHuge = a > 0x1p60;
  Formula logarithm = f64::log1p(select(isHuge, a, excess));
  return logarithm + select(isHuge, a.like(ln2), 0);
}

Formula f64::asinh(Formula x) {
  Formula a = abs(x), square = a * a;
  return copySign(logOfArea(a, a + square / (sqrt(square + 1) + 1)), x);
}

Formula f64::acosh(Formula x) {
  Formula t = x - 1;
  Formula usual = logOfArea(x, t + sqrt(multiplyAdd(t, t, t + t)));
  return select(x < 1, notANumber, usual);
}

Formula f64::atanh(Formula x) {
  Formula a = atMost(abs(x), 2), twice = a + a, square = twice * a;
  return copySign(log1p(twice + square / (1 - a)) * 0.5, x);
}

static ArcSine getArcSine(Formula x) {
  return {x,
          {0.16666666666666669, 0.07499999999998433, 0.04464285714635543, 0.030381944138531247,
           0.02237217294214989, 0.017352392720869945, 0.013971212973553311, 0.011479177415181617,
           0.0103228143502052, 0.005457506718563782, 0.01740087944288715, -0.014851887071528912,
           0.028757851367602328}};
}

Formula f64::asin(Formula x) { return getArcSine(x).get(); }
Formula f64::acos(Formula x) { return getArcSine(x).getComplement(); }

Formula f64::atan(Formula x) {
  return copySign(
      arcTangent(abs(x), {-0.3333333333333333, 0.19999999999995516, -0.14285714284665682,
                          0.11111111015187018, -0.09090904575306488, 0.07692183125376885,
                          -0.06664510525508843, 0.058581409048656254, -0.050854078345862384,
                          0.039230447784709195, -0.01917540471101196}),
      x);
}

namespace {
/// An angle as a number of quarter turns, and the sine and cosine of what is left.
class Angle {
public:
  explicit Angle(Formula x) : quarters(x), sine(x), cosine(x) {
    Formula biased = multiplyAdd(x, 2 * std::numbers::inv_pi, roundingBias64);
    Formula k = biased - roundingBias64;
    quarters = biased.bitcast(x.getBuilder().getI64Type());
    // Three parts of pi/2 have 33 bits each, so that their multiples are exact.
    Formula exact = multiplyAdd(k, -0x1.921fb544p+0, x);
    Pair second = addExactly(exact, k * -0x1.0b4611a6p-34);
    auto [r, lost] = addExactly(second.high, k * -0x1.3198a2ep-69);
    Formula low = multiplyAdd(k, -0x1.b839a252049c1p-104, second.low + lost);

    Formula z = r * r;
    Pair lead = addExactly(x.like(1), z * -0.5);
    Formula odd =
        polynomial(z, {-0.16666666666666666, 0.008333333333333331, -0.00019841269841265017,
                       2.755731921930192e-06, -2.5052106219521895e-08, 1.6058529572267874e-10,
                       -7.586576588170975e-13});
    Formula even =
        polynomial(z, {0.041666666666666664, -0.0013888888888887382, 2.480158729874307e-05,
                       -2.7557317260008837e-07, 2.087614382799313e-09, -1.1382456778061164e-11});
    Formula sineLow = low * lead.high, cosineLow = multiplyAdd(-r, low, lead.low);
    sine = r + multiplyAdd(r * z, odd, sineLow);
    cosine = lead.high + multiplyAdd(z * z, even, cosineLow);
  }

  /// Of the angle that is `ahead` quarter turns further.
  Formula getSine(int ahead) const {
    Builder &b = sine.getBuilder();
    Formula turned = quarters + ahead;
    Formula bits = select((turned << 63) < 0, cosine, sine).bitcast(b.getI64Type());
    return (bits ^ ((turned >> 1) << 63)).bitcast(b.getF64Type());
  }

private:
  Formula quarters, sine, cosine;
};
} // namespace

Formula f64::sin(Formula x) {
  Formula usual = Angle(x).getSine(0);
  return select(x == 0, x, usual);
}

Formula f64::cos(Formula x) { return Angle(x).getSine(1); }

Formula f64::tan(Formula x) {
  Angle angle(x);
  Formula sine = angle.getSine(0), usual = sine / angle.getSine(1);
  return select(x == 0, x, usual);
}
