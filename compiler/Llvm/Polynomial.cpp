#include "compiler/Llvm/Polynomial.h"

#include "compiler/Dialect/Attributes.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <bit>
#include <numbers>

using namespace tensorc;
using namespace tensorc::elementary;
using std::numbers::pi;

/// What pi has beyond its nearest f64.
static constexpr double piLow = 0x1.1a62633145c07p-53;

Formula elementary::multiplyAdd(Formula a, Formula::Operand b, Formula::Operand c) {
  if (!readTarget(a.getBuilder().getBlock()->getParentOp()).hasFma())
    return a * b + c;
  return a.apply<math::FmaOp>(Value(a.like(b)), Value(a.like(c)));
}

Formula elementary::polynomial(Formula x, ArrayRef<double> coefficients) {
  // A long chain waits on itself, so the even and the odd terms past the first make one each.
  constexpr size_t chainLimit = 7;
  if (coefficients.size() > chainLimit) {
    Formula square = x * x;
    auto sumFrom = [&](size_t first) {
      size_t last = coefficients.size() - 1 - (coefficients.size() - 1 - first) % 2;
      Formula sum = x.like(coefficients[last]);
      for (; last > first; last -= 2)
        sum = multiplyAdd(sum, square, coefficients[last - 2]);
      return sum;
    };
    Formula odd = sumFrom(1);
    return multiplyAdd(multiplyAdd(sumFrom(2), x, odd), x, coefficients[0]);
  }
  Formula sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = multiplyAdd(sum, x, coefficient);
  return sum;
}

Binade Binade::of(Formula x) {
  Builder &b = x.getBuilder();
  constexpr auto bitsOf = [](double value) { return std::bit_cast<int64_t>(value); };
  constexpr int64_t lowest = bitsOf(std::numbers::sqrt2 / 2);
  Formula bits = x.bitcast(b.getI64Type()) + (bitsOf(1) - lowest);
  return {((bits & ((int64_t(1) << 52) - 1)) + lowest).bitcast(b.getF64Type()),
          ((bits >> 52) | bitsOf(0x1p52)).bitcast(b.getF64Type()) - (0x1p52 + 1023)};
}

Formula elementary::finishLogarithm(Formula x, Formula finite) {
  Formula positive = select(x < infinity, finite, x);
  return select(x > 0, positive, select(x == 0, x.like(-infinity), notANumber));
}

Formula elementary::finishPower(Formula x, Formula y, Formula magnitude) {
  auto isWhole = [](Formula value) { return value.apply<math::TruncOp>() == value; };
  Formula whole = isWhole(y);
  Formula result = select(whole & ~isWhole(y * 0.5), copySign(magnitude, x), magnitude);
  result = select((x < 0) & (x > -infinity) & ~whole, notANumber, result);
  return select((y == 0) | (x == 1), 1, result);
}

Formula elementary::arcTangent(Formula x, ArrayRef<double> fit) {
  // A turn by none, one or two eighths of a circle brings the slope within tan(pi/8).
  x = atMost(x, 0x1p100);
  Formula one = x.like(1);
  Formula sine = select(x > std::numbers::sqrt2 - 1, one, 0);
  Formula cosine = select(x > std::numbers::sqrt2 + 1, 0, one);
  Formula eighths = sine + 1 - cosine;
  Formula rise = multiplyAdd(x, cosine, -sine);
  Formula slope = rise / multiplyAdd(x, sine, cosine);
  Formula square = slope * slope;
  Formula rest = multiplyAdd(slope * square, polynomial(square, fit), eighths * (piLow / 4));
  return multiplyAdd(eighths, pi / 4, slope + rest);
}

ArcSine::ArcSine(Formula x, ArrayRef<double> fit) : x(x), isSmall(abs(x) < 0.5), angle(x) {
  Formula small = x * x;
  Formula square = select(isSmall, small, multiplyAdd(abs(x), -0.5, 0.5));
  Formula root = sqrt(square);
  Formula sine = select(isSmall, abs(x), root);
  Formula cube = sine * square;
  angle = multiplyAdd(cube, polynomial(square, fit), sine);
}

Formula ArcSine::get() const {
  return copySign(select(isSmall, angle, multiplyAdd(angle, -2, piLow / 2) + pi / 2), x);
}

Formula ArcSine::getComplement() const {
  Formula middle = (piLow / 2 - copySign(angle, x)) + pi / 2;
  Formula far = multiplyAdd(angle, -2, piLow) + pi;
  Formula near = angle + angle;
  return select(isSmall, middle, select(x < 0, far, near));
}
