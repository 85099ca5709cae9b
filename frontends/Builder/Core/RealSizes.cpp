#include "frontends/Builder/Core/RealSizes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

namespace tensorc {

namespace {
/// A float that is the nearest one to a ratio, whose denominator is positive.
struct Ratio {
  Dim numerator;
  Dim denominator = 1;

  /// Whether no rounding is involved, so that further arithmetic keeps it a nearest float.
  bool isExact() const { return llvm::isPowerOf2_64(denominator.getConstant().value_or(0)); }
};
} // namespace

static std::optional<Ratio> matchConstant(double value) {
  constexpr int64_t finestDenominator = 64;
  constexpr double largestValue = 1 << 16;
  for (int64_t denominator = 1; denominator <= finestDenominator; denominator *= 2)
    if (double scaled = value * static_cast<double>(denominator);
        scaled == std::trunc(scaled) && std::abs(value) <= largestValue)
      return Ratio{static_cast<int64_t>(scaled), denominator};
  return std::nullopt;
}

static std::optional<Ratio> matchArithmetic(Builder &b, Operation *op, const Ratio &x,
                                            const Ratio &y) {
  if (!x.isExact() || !y.isExact())
    return std::nullopt;
  Dim left = x.numerator * y.denominator;
  Dim right = y.numerator * x.denominator;
  Dim common = x.denominator * y.denominator;
  if (isa<arith::AddFOp, arith::SubFOp>(op))
    return Ratio{isa<arith::AddFOp>(op) ? left + right : left - right, common};
  if (isa<arith::MulFOp>(op))
    return Ratio{x.numerator * y.numerator, common};
  if (isa<arith::DivFOp>(op) && b.proves(lt(0, right)))
    return Ratio{left, right};
  return std::nullopt;
}

static std::optional<Ratio> matchRatio(Builder &b, Value value, int depth) {
  Operation *op = value.getDefiningOp();
  if (FloatAttr constant; matchPattern(value, m_Constant(&constant)))
    return matchConstant(constant.getValueAsDouble());
  if (!op || depth == 0 || op->getNumOperands() == 0 ||
      !(value.getType().isF32() || value.getType().isF64()))
    return std::nullopt;
  if (isa<arith::SIToFPOp>(op)) {
    Dim size = b.toDim(Scalar(b, op->getOperand(0)));
    return size.dependsOnData() ? std::nullopt : std::optional(Ratio{size});
  }
  std::optional<Ratio> x = matchRatio(b, op->getOperand(0), depth - 1);
  if (!x)
    return std::nullopt;
  if (isa<math::FloorOp>(op))
    return Ratio{floorDiv(x->numerator, x->denominator)};
  if (isa<math::CeilOp>(op))
    return Ratio{ceilDiv(x->numerator, x->denominator)};
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return x->isExact() ? x : std::nullopt;
  std::optional<Ratio> y =
      op->getNumOperands() == 2 ? matchRatio(b, op->getOperand(1), depth - 1) : std::nullopt;
  return y ? matchArithmetic(b, op, *x, *y) : std::nullopt;
}

Scalar truncateToSize(Builder &b, const Scalar &x, Type type) {
  constexpr int longestChain = 8;
  Scalar computed = x.to(type);
  std::optional<Ratio> ratio = matchRatio(b, x.getValue(), longestChain);
  if (computed.getDim() || !ratio)
    return computed;
  const auto &[numerator, denominator] = *ratio;
  Dim size = b.simplify(select(lt(numerator, 0), -floorDiv(-numerator, denominator),
                               floorDiv(numerator, denominator)));
  Scalar exact = b.scalar(size, type);
  b.check(computed == exact, "the size {0} is too large to be computed in floating point", exact);
  return exact;
}

} // namespace tensorc
