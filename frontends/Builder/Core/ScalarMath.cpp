// The named functions of Scalar.h.
#include "frontends/Builder/Core/Builder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace tensorc;

Scalar tensorc::clamp(const Scalar &x, const Scalar &low, const Scalar &high) {
  return min(max(x, low), high);
}

static bool areDimsWithSizeDivisor(const Scalar &a, const Scalar &b) {
  return a.getDim() && b.getDim() && provesLessEqual(0, *b.getDim());
}

/// Whether C's division rounded up.
static Scalar hasWrongSign(const Scalar &remainder, const Scalar &divisor) {
  if (std::optional<double> constant = divisor.getConstant(); constant && *constant > 0)
    return remainder < 0;
  return (remainder != 0) & ((remainder < 0) ^ (divisor < 0));
}

Scalar tensorc::floorDiv(const Scalar &a, const Scalar &b) {
  const Scalar &typed = a.getType() ? a : b;
  Builder &builder = typed.getBuilder();
  if (areDimsWithSizeDivisor(a, b))
    return builder.scalar(floorDiv(*a.getDim(), *b.getDim()), typed.getType());
  Scalar quotient = a / b;
  if (isFloat(typed.getType()))
    return floor(quotient);
  Scalar roundedUp = hasWrongSign(a % b, builder.scalar(b, quotient.getType()));
  return quotient - roundedUp.to(quotient.getType());
}

Scalar tensorc::mod(const Scalar &a, const Scalar &b) {
  const Scalar &typed = a.getType() ? a : b;
  Builder &builder = typed.getBuilder();
  if (areDimsWithSizeDivisor(a, b))
    return builder.scalar(mod(*a.getDim(), *b.getDim()), typed.getType());
  Scalar remainder = a % b;
  Scalar divisor = builder.scalar(b, remainder.getType());
  Scalar result = select(hasWrongSign(remainder, divisor), remainder + divisor, remainder);
  // A float's zero takes the divisor's sign too.
  return isFloat(result.getType()) ? builder.apply<math::CopySignOp>(result, divisor) : result;
}

Scalar tensorc::abs(const Scalar &x) {
  if (isFloat(x.getType()))
    return x.getBuilder().apply<math::AbsFOp>(x);
  return isUnsigned(x.getType()) ? x : max(x, -x);
}

Scalar tensorc::isNan(const Scalar &x) {
  Scalar wide = x.widen();
  return wide != wide; // NOLINT(misc-redundant-expression)
}

Scalar tensorc::floor(const Scalar &x) { return x.getBuilder().apply<math::FloorOp>(x); }
Scalar tensorc::ceil(const Scalar &x) { return x.getBuilder().apply<math::CeilOp>(x); }
Scalar tensorc::roundEven(const Scalar &x) { return x.getBuilder().apply<math::RoundEvenOp>(x); }
Scalar tensorc::sqrt(const Scalar &x) { return x.getBuilder().apply<math::SqrtOp>(x); }
Scalar tensorc::exp(const Scalar &x) { return x.getBuilder().apply<math::ExpOp>(x); }
Scalar tensorc::log(const Scalar &x) { return x.getBuilder().apply<math::LogOp>(x); }
Scalar tensorc::log1p(const Scalar &x) { return x.getBuilder().apply<math::Log1pOp>(x); }
Scalar tensorc::sin(const Scalar &x) { return x.getBuilder().apply<math::SinOp>(x); }
Scalar tensorc::cos(const Scalar &x) { return x.getBuilder().apply<math::CosOp>(x); }
Scalar tensorc::tanh(const Scalar &x) { return x.getBuilder().apply<math::TanhOp>(x); }
Scalar tensorc::erf(const Scalar &x) { return x.getBuilder().apply<math::ErfOp>(x); }
Scalar tensorc::sigmoid(const Scalar &x) { return 1 / (1 + exp(-x)); }

Scalar tensorc::pow(const Scalar &x, const Scalar &y) {
  // Beyond this, repeated multiplication loses more than a general power does.
  constexpr int longestProduct = 4;
  Builder &b = (x.getType() ? x : y).getBuilder();
  Scalar base = b.scalar(x, getComputeType((x.getType() ? x : y).getType()));
  std::optional<double> exponent = y.getConstant();
  if (exponent == 0.5)
    return select(base == -HUGE_VAL, HUGE_VAL, select(base == 0, 0, sqrt(base)));
  if (!exponent || *exponent != std::trunc(*exponent) || *exponent < -1 ||
      *exponent > longestProduct)
    return b.apply<math::PowFOp>(base, y);
  Scalar result = b.scalar(1, base.getType());
  for (int factor = 0; factor < std::abs(*exponent); ++factor)
    result = factor == 0 ? base : result * base;
  return *exponent < 0 ? 1 / result : result;
}

Scalar tensorc::getLowest(Builder &b, Type type) {
  if (isFloat(type))
    return b.scalar(-HUGE_VAL, type);
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  return b.scalar(isUnsigned(type) ? 0 : llvm::minIntN(width), type);
}

Scalar tensorc::getHighest(Builder &b, Type type) {
  if (isFloat(type))
    return b.scalar(HUGE_VAL, type);
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  return isUnsigned(type) ? b.scalar(llvm::maxUIntN(width), type)
                          : b.scalar(llvm::maxIntN(width), type);
}

Scalar tensorc::getFiniteLowest(Builder &b, Type type) {
  return isFloat(type) ? (-getFiniteHighest(b, type)).to(type) : getLowest(b, type);
}

Scalar tensorc::getFiniteHighest(Builder &b, Type type) {
  if (auto real = dyn_cast<FloatType>(type))
    return b.scalar(APFloat::getLargest(real.getFloatSemantics()).convertToDouble(), type);
  return getHighest(b, type);
}
