#include "frontends/Builder/Math/Elementwise.h"

#include "frontends/Builder/Core/Generic.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

namespace tensorc {

static Scalar expm1(const Scalar &x) { return x.getBuilder().apply<math::ExpM1Op>(x); }

Scalar relu(const Scalar &x) { return select(x < 0, 0, x); }
Scalar leakyRelu(const Scalar &x, const Scalar &slope) { return select(x < 0, x * slope, x); }
Scalar thresholdedRelu(const Scalar &x, const Scalar &threshold) {
  return select(x > threshold, x, 0);
}
Scalar elu(const Scalar &x, const Scalar &alpha) { return select(x < 0, expm1(x) * alpha, x); }
Scalar selu(const Scalar &x, const Scalar &alpha, const Scalar &gamma) {
  return elu(x, alpha) * gamma;
}
Scalar celu(const Scalar &x, const Scalar &alpha) {
  return select(x < 0, expm1(x / alpha) * alpha, x);
}
Scalar hardSigmoid(const Scalar &x, const Scalar &slope, const Scalar &offset) {
  return clip(x * slope + offset, 0, 1);
}
Scalar hardSwish(const Scalar &x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); }
Scalar swish(const Scalar &x, const Scalar &sharpness) { return x * sigmoid(x * sharpness); }
Scalar softsign(const Scalar &x) { return x / (abs(x) + 1); }

/// `tanh(softplus(x))` is a ratio of polynomials in `exp(x)`, and is 1 long before they overflow.
Scalar mish(const Scalar &x) {
  Scalar power = exp(select(x > 20, 20, x));
  Scalar excess = power * (power + 2);
  return x * (excess / (excess + 2));
}

Scalar clip(const Scalar &x, const Scalar &low, const Scalar &high) {
  Scalar raised = select(x < low, low, x);
  return select(raised > high, high, raised);
}

/// `x * y + z` for floats of one type, as a single instruction where the CPU has one.
static Scalar multiplyAdd(const Scalar &x, const Scalar &y, const Scalar &z) {
  Builder &b = x.getBuilder();
  constexpr auto fusable = arith::FastMathFlags::contract;
  Value product = b.createOrFold<arith::MulFOp>(b.getLoc(), x.getValue(), y.getValue(), fusable);
  return {b, b.createOrFold<arith::AddFOp>(b.getLoc(), product, z.getValue(), fusable)};
}

/// Coefficients start from the highest power.
static Scalar polynomial(const Scalar &x, ArrayRef<double> coefficients) {
  Builder &b = x.getBuilder();
  Scalar sum = b.scalar(coefficients.front(), x.getType());
  for (double coefficient : coefficients.drop_front())
    sum = multiplyAdd(x, sum, b.scalar(coefficient, x.getType()));
  return sum;
}

Scalar softplus(const Scalar &x) {
  Scalar t = exp(-abs(x));
  if (x.getType().isF64())
    return relu(x) + log1p(t);
  // A fit of log(1 + t) up to 1, to 25 bits.
  return relu(x) +
         t * polynomial(t, {-0.0044662116, 0.0252240543, -0.0667577251, 0.115618454, -0.158475657,
                            0.198541062, -0.249865262, 0.333328419, -0.49999997, 1});
}

/// The chance that a standard normal number exceeds `t`, which is not negative. Unlike `1 - erf`,
/// it keeps its digits when it is small.
static Scalar getNormalTail(const Scalar &t) {
  // A fit of the logarithm, which errs by 3e-8 in the result and falls for every `t`.
  constexpr std::array coefficients{-1.05827644e-6, 1.70530093e-5, -8.4249019e-5,
                                    -1.91990024e-4, 5.0063245e-3,  -3.64514738e-2,
                                    -0.318282187,   -0.797886729,  -std::numbers::ln2};
  return exp(polynomial(t, coefficients));
}

Scalar gelu(const Scalar &x) {
  if (x.getType().isF64())
    return x * 0.5 * (erf(x * (1 / std::numbers::sqrt2)) + 1);
  Scalar tail = getNormalTail(abs(x));
  return x * select(x < 0, tail, 1 - tail);
}

/// `(1 + tanh(u)) / 2` is `sigmoid(2 * u)`, in which nothing cancels.
Scalar geluTanh(const Scalar &x) {
  constexpr double cubicWeight = 0.044715;
  constexpr double scale = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x / (1 + exp(x * (x * x * (cubicWeight * scale) + scale)));
}

Scalar shrink(const Scalar &x, double threshold, double bias) {
  Scalar real = isFloat(x.getType()) ? x.widen() : x.to(x.getBuilder().getF64Type());
  Scalar upper = select(real > threshold, real - bias, 0);
  return select(real < -threshold, real + bias, upper);
}

Scalar isInfinite(const Scalar &x, bool findsPositive, bool findsNegative) {
  Scalar wide = x.widen();
  Scalar positive = (wide == HUGE_VAL) & findsPositive;
  return positive | ((wide == -HUGE_VAL) & findsNegative);
}

Scalar sign(const Scalar &x) {
  Scalar lower = select(x < 0, -1, x.widen());
  return select(x > 0, 1, lower);
}

/// By squaring. Only 0, 1 and -1 survive an exponent of 64 or more, or a negative one, and for them
/// its parity decides.
static Scalar raiseInteger(const Scalar &base, const Scalar &exponent) {
  constexpr int exponentBits = 6;
  constexpr int64_t limit = 1 << exponentBits;
  Builder &b = base.getBuilder();
  Scalar wide = exponent.to(b.getI64Type());
  Scalar bounded = select((wide < 0) | (wide >= limit), (wide & 1) + (limit - 2), wide);
  Scalar result = b.scalar(1, base.getType());
  Scalar square = base;
  for (int bit = 0; bit < exponentBits; ++bit) {
    Scalar isSet = ((bounded >> bit) & 1) != 0;
    if (isSet.getConstant() != 0)
      result = select(isSet, result * square, result);
    if (bounded.getConstant().value_or(limit) >= 2 << bit)
      square = square * square;
  }
  return select((wide < 0) & (abs(base) != 1), 0, result);
}

/// A large exponent may be even once it is a float, so the integer decides the sign.
static Scalar raiseReal(const Scalar &base, const Scalar &exponent) {
  Scalar result = pow(base, exponent.to(base.getType()));
  if (std::abs(exponent.getConstant().value_or(HUGE_VAL)) < 0x1p24)
    return result;
  return select((exponent & 1) != 0, base.getBuilder().apply<math::CopySignOp>(result, base),
                result);
}

Scalar power(const Scalar &base, const Scalar &exponent) {
  Scalar wide = base.widen();
  Type type = wide.getType();
  if (isInteger(exponent.getType()))
    return isFloat(type) ? raiseReal(wide, exponent) : raiseInteger(wide, exponent);
  Type real = isFloat(type) && !exponent.getType().isF64() ? type : base.getBuilder().getF64Type();
  return pow(wide.to(real), exponent.to(real)).to(type);
}

Scalar shift(const Scalar &x, const Scalar &count, bool left) {
  unsigned width = x.getType().getIntOrFloatBitWidth();
  Scalar bounded = count & (width - 1);
  Scalar fill = left || isUnsigned(x.getType()) ? Scalar(0) : x >> (width - 1);
  return select(count == bounded, left ? x << bounded : x >> bounded, fill);
}

Scalar fakeQuantize(const Scalar &x, const Interval &from, const Interval &to, int64_t levels) {
  Scalar wide = x.widen();
  Type type = wide.getType();
  Scalar fromLow = from.low.to(type);
  Scalar fromHigh = from.high.to(type);
  Scalar toLow = to.low.to(type);
  Scalar toHigh = to.high.to(type);
  Scalar offset = wide - fromLow;
  Scalar level = roundEven(offset / (fromHigh - fromLow) * (levels - 1));
  Scalar fraction = level / (levels - 1);
  Scalar inside = fraction * (toHigh - toLow) + toLow;
  Scalar capped = select(wide > max(fromLow, fromHigh), toHigh, inside);
  return select(wide <= min(fromLow, fromHigh), toLow, capped);
}

void checkDivisor(Builder &b, const Tensor &divisor) {
  constexpr StringLiteral message = "an integer is divided by zero";
  if (isFloat(divisor.elementType))
    return;
  if (!divisor.elements)
    return checkElements(b, divisor, [](const Scalar &e) { return e != 0; }, message);
  for (const Dim &element : *divisor.elements)
    b.require(ne(element, 0), message);
}

static Dim countIntegers(Builder &b, const Dim &start, const Dim &limit, const Dim &step) {
  constexpr StringLiteral tooFar = "the ends of a range are too far apart";
  b.require(ne(step, 0), "the step of a range is 0");
  if ((limit - start).dependsOnData()) {
    Scalar distance = b.index(limit).to(b.getF64Type()) - b.index(start).to(b.getF64Type());
    b.check(abs(distance) < 0x1p63, tooFar);
  } else if (start.isConstant() && limit.isConstant()) {
    auto [low, high] = std::minmax({*start.getConstant(), *limit.getConstant()});
    b.require(low >= 0 || high <= INT64_MAX + low, tooFar);
  }
  Dim span = select(lt(step, 0), start - limit, limit - start);
  return b.simplify(ceilDiv(max(span, 0), max(step, -max(step, -INT64_MAX))));
}

static Dim countReals(Builder &b, const Scalar &start, const Scalar &limit, const Scalar &step) {
  Type real = b.getF64Type();
  Scalar count = ceil((limit.to(real) - start.to(real)) / step.to(real));
  b.check(count < static_cast<double>(INT64_MAX), "a range has no end");
  return max(b.toDim(count.to(b.getI64Type())), 0);
}

Tensor range(Builder &b, const Scalar &start, const Scalar &limit, const Scalar &step) {
  Type type = start.getType();
  Dim count = isFloat(type) ? countReals(b, start, limit, step)
                            : countIntegers(b, b.toDim(start), b.toDim(limit), b.toDim(step));
  if (b.hasFailed())
    return b.empty({0}, type);
  return generateFrom(b, {}, count, type, [&](ArrayRef<Scalar> at) {
    return at[0].to(getComputeType(type)) * step + start;
  });
}

} // namespace tensorc
