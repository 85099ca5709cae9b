#include "frontends/Builder/Elementwise.h"

#include "frontends/Builder/Generic.h"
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
Scalar softplus(const Scalar &x) { return relu(x) + log1p(exp(-abs(x))); }
Scalar softsign(const Scalar &x) { return x / (abs(x) + 1); }
Scalar mish(const Scalar &x) { return x * tanh(softplus(x)); }

Scalar clip(const Scalar &x, const Scalar &low, const Scalar &high) {
  Scalar raised = select(x < low, low, x);
  return select(raised > high, high, raised);
}

Scalar gelu(const Scalar &x) {
  Scalar gate = erf(x * (1 / std::numbers::sqrt2)) + 1;
  return x * 0.5 * gate;
}

Scalar geluTanh(const Scalar &x) {
  constexpr double cubicWeight = 0.044715;
  constexpr double scale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  Scalar gate = tanh(x * (x * x * (cubicWeight * scale) + scale)) + 1;
  return x * 0.5 * gate;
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

Scalar power(const Scalar &base, const Scalar &exponent) {
  Scalar wide = base.widen();
  Type type = wide.getType();
  if (isFloat(type))
    return pow(wide, exponent.to(type));
  if (isInteger(exponent.getType()))
    return raiseInteger(wide, exponent);
  Type real = base.getBuilder().getF64Type();
  return pow(wide.to(real), exponent.to(real)).to(type);
}

Scalar shiftLogically(const Scalar &x, const Scalar &count, bool left) {
  unsigned width = x.getType().getIntOrFloatBitWidth();
  Scalar bounded = count & (width - 1);
  return select(count == bounded, left ? x << bounded : x >> bounded, 0);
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
