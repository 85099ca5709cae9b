// Simplifies the arithmetic from one quantised tensor to the next:
//
//   clamp(round(relu(sum * scale + bias) / step) + zero)  =>  round(clamp(sum * a + b)) + zero
//
// Every runtime merges these scales, since the format does not say how they round. What is
// quantised from real activations keeps its division.

#include "compiler/Dialect/Attributes.h"
#include "compiler/Quantize/Hoisting.h"
#include "compiler/Quantize/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "mlir/IR/Matchers.h"

namespace tensorc {
#define GEN_PASS_DEF_FOLDREQUANTIZATIONPASS
#include "compiler/Quantize/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

namespace {
/// `clamp(x * numerator / denominator + shift, low, high)`, with a positive slope.
struct Ramp {
  /// Takes the ops with constants that `x` comes from into the ramp, from the last one back.
  static Ramp peel(GenericOp op, Value x, bool mayScale);
  double getSlope() const { return numerator / denominator; }

  Value x;
  /// Apart, so that equal scales cancel exactly.
  double numerator = 1, denominator = 1;
  double shift = 0, low = -INFINITY, high = INFINITY;
};

/// `offset + sum(values * coefficients)`, where all but the values are constant parameters in f64.
struct LinearForm {
  SmallVector<std::pair<Formula, Formula>> terms;
  Formula offset;
};
} // namespace

static std::optional<double> evaluate(GenericOp op, Value scalar) {
  if (!isConstantParameter(op, scalar) || !getSourceInputs(op, scalar).empty())
    return std::nullopt;
  return getConstantReal(hoistParameter(op, scalar));
}

/// `x < limit ? limit : x`, as Clip and OpenVINO's Relu have it, or the same with `>`. Gives the
/// comparison.
static arith::CmpFOp matchSelectedBound(Operation *step) {
  auto choice = dyn_cast<arith::SelectOp>(step);
  auto test = choice ? choice.getCondition().getDefiningOp<arith::CmpFOp>() : nullptr;
  return test && test.getLhs() == choice.getFalseValue() &&
                 test.getRhs() == choice.getTrueValue() &&
                 llvm::is_contained({arith::CmpFPredicate::OLT, arith::CmpFPredicate::OGT},
                                    test.getPredicate())
             ? test
             : nullptr;
}

Ramp Ramp::peel(GenericOp op, Value x, bool mayScale) {
  Ramp ramp{x};
  while (Operation *step = ramp.x.getDefiningOp()) {
    // That passes a NaN on, which integers cannot make.
    arith::CmpFOp test = mayScale ? matchSelectedBound(step) : nullptr;
    step = test ? test : step;
    if (step->getNumOperands() != 2 || step->getBlock() != op.getBody())
      break;
    unsigned side =
        !test && step->hasTrait<OpTrait::IsCommutative>() && evaluate(op, step->getOperand(0));
    std::optional<double> constant = evaluate(op, step->getOperand(1 - side));
    if (!constant || !std::isfinite(*constant))
      break;
    double bound = std::clamp(*constant * ramp.getSlope() + ramp.shift, ramp.low, ramp.high);
    if (test)
      (test.getPredicate() == arith::CmpFPredicate::OLT ? ramp.low : ramp.high) = bound;
    else if (isa<arith::AddFOp, arith::SubFOp>(step))
      ramp.shift += (isa<arith::AddFOp>(step) ? 1 : -1) * *constant * ramp.getSlope();
    else if (isa<arith::MaxNumFOp, arith::MaximumFOp>(step))
      ramp.low = bound;
    else if (isa<arith::MinNumFOp, arith::MinimumFOp>(step))
      ramp.high = bound;
    else if (isa<arith::MulFOp, arith::DivFOp>(step) && mayScale && *constant > 0)
      (isa<arith::MulFOp>(step) ? ramp.numerator : ramp.denominator) *= *constant;
    else
      break;
    ramp.x = step->getOperand(side);
  }
  return ramp;
}

/// Whether `value` is computed from integers by sums, bounds and products with constant parameters.
/// The scaling of a product's sums counts as one.
static bool comesFromIntegers(GenericOp op, Value value, int depth = 12) {
  Operation *step = value.getDefiningOp();
  if (isConstantParameter(op, value) || isa_and_nonnull<arith::SIToFPOp, arith::UIToFPOp>(step))
    return true;
  if (!step || depth == 0)
    return false;
  if (arith::CmpFOp test = matchSelectedBound(step))
    return isConstantParameter(op, test.getRhs()) &&
           comesFromIntegers(op, test.getLhs(), depth - 1);
  if (step->getNumOperands() != 2)
    return false;
  auto holds = [&](unsigned side) {
    return comesFromIntegers(op, step->getOperand(side), depth - 1);
  };
  auto isFixed = [&](unsigned side) { return isConstantParameter(op, step->getOperand(side)); };
  if (isa<arith::AddFOp, arith::SubFOp>(step))
    return holds(0) && holds(1);
  if (auto product = dyn_cast<arith::MulFOp>(step);
      product && bitEnumContainsAll(product.getFastmath(), arith::FastMathFlags::reassoc))
    return true;
  if (isa<arith::DivFOp>(step))
    return isFixed(1) && holds(0);
  return isa<arith::MulFOp, arith::MaxNumFOp, arith::MaximumFOp, arith::MinNumFOp,
             arith::MinimumFOp>(step) &&
         ((isFixed(1) && holds(0)) || (isFixed(0) && holds(1)));
}

/// Whether an integer is a product's sum, plus constant parameters. That is far from wrapping
/// around.
static bool isShiftedSum(GenericOp op, Value integer) {
  constexpr int64_t depthLimit = 1 << 15;
  if (Operation *step = integer.getDefiningOp())
    return isa<arith::AddIOp, arith::SubIOp>(step) &&
           isConstantParameter(op, step->getOperand(1)) && isShiftedSum(op, step->getOperand(0));
  auto element = cast<BlockArgument>(integer);
  auto product = element.getOwner() == op.getBody()
                     ? op.getMatchingOpOperand(element)->get().getDefiningOp<GenericOp>()
                     : nullptr;
  if (!product || !isContraction(product) ||
      !getElementTypeOrSelf(product.getInputs()[1]).isInteger(8))
    return false;
  SmallVector<unsigned> reductions;
  product.getReductionDims(reductions);
  return getStaticTrips(product, reductions) <= depthLimit;
}

/// The same number as a conversion from an integer, with as much of its arithmetic in floats as can
/// be: a byte that `simplify` has just rounded, or a sum and its corrections. Null for any other
/// value.
static Value liftConversion(GenericOp op, Formula value) {
  Operation *conversion = Value(value).getDefiningOp();
  if (!isa_and_nonnull<arith::SIToFPOp, arith::UIToFPOp>(conversion))
    return {};
  auto toReal = [&](Value integer) {
    return Formula(value.getBuilder(), value.getLoc(), integer).to(value.getType());
  };
  Value integer = conversion->getOperand(0);
  if (auto narrowing = integer.getDefiningOp<arith::TruncIOp>()) {
    if (!(isa<arith::UIToFPOp>(conversion) ? narrowing.hasNoUnsignedWrap()
                                           : narrowing.hasNoSignedWrap()))
      return {};
    auto sum = narrowing.getIn().getDefiningOp<arith::AddIOp>();
    auto whole = (sum ? sum.getLhs() : narrowing.getIn()).getDefiningOp<arith::FPToSIOp>();
    if (!whole || !whole.getIn().getDefiningOp<math::RoundEvenOp>() ||
        whole.getIn().getType() != value.getType())
      return {};
    return sum ? toReal(sum.getRhs()) + Formula(value.getBuilder(), value.getLoc(), whole.getIn())
               : whole.getIn();
  }
  Operation *step = integer.getDefiningOp();
  if (!step || isa<arith::UIToFPOp>(conversion) || !isShiftedSum(op, integer))
    return {};
  Formula sum = toReal(step->getOperand(0)), shift = toReal(step->getOperand(1));
  return isa<arith::AddIOp>(step) ? sum + shift : sum - shift;
}

/// Adds `value * coefficient` to the form.
static void expand(GenericOp op, Formula value, Formula coefficient, LinearForm &form) {
  Operation *step = Value(value).getDefiningOp();
  auto operand = [&](unsigned side) {
    return Formula(value.getBuilder(), value.getLoc(), step->getOperand(side));
  };
  auto isFixed = [&](unsigned side) { return isConstantParameter(op, step->getOperand(side)); };
  Type wide = coefficient.getType();
  if (isConstantParameter(op, value)) {
    form.offset = form.offset + value.to(wide) * coefficient;
  } else if (isa_and_nonnull<arith::AddFOp, arith::SubFOp>(step)) {
    expand(op, operand(0), coefficient, form);
    expand(op, operand(1), isa<arith::AddFOp>(step) ? coefficient : -coefficient, form);
  } else if (isa_and_nonnull<arith::MulFOp>(step) && (isFixed(0) || isFixed(1))) {
    expand(op, operand(isFixed(0)), coefficient * operand(!isFixed(0)).to(wide), form);
  } else if (isa_and_nonnull<arith::DivFOp>(step) && isFixed(1)) {
    expand(op, operand(0), coefficient / operand(1).to(wide), form);
  } else if (Value lifted = liftConversion(op, value)) {
    expand(op, Formula(value.getBuilder(), value.getLoc(), lifted), coefficient, form);
  } else {
    form.terms.emplace_back(value, coefficient);
  }
}

/// The ramp without its bounds, as a multiply-add for each value that is not constant.
static Formula emitLinear(ImplicitLocOpBuilder &b, GenericOp op, const Ramp &ramp) {
  Formula x(b, b.getLoc(), ramp.x);
  Formula slope(b, b.getLoc(), arith::ConstantOp::create(b, b.getF64FloatAttr(ramp.getSlope())));
  LinearForm form{{}, slope.like(ramp.shift)};
  expand(op, x, slope, form);
  auto fix = [&](Formula parameter) {
    return Formula(b, b.getLoc(), hoistParameter(op, parameter.to(x.getType())));
  };
  Formula sum = fix(form.offset);
  for (auto [value, coefficient] : form.terms) {
    Formula product = value.apply<arith::MulFOp>(fix(coefficient), arith::FastMathFlags::contract);
    sum = getConstantReal(sum) == 0.0
              ? product
              : sum.apply<arith::AddFOp>(product, arith::FastMathFlags::contract);
  }
  return sum;
}

/// The byte that `real` is converted from, if the quantisation of `real` gives that byte back.
static Value findSameByte(Value real, double zero, double low, double high) {
  Operation *conversion = real.getDefiningOp();
  if (!isa_and_nonnull<arith::SIToFPOp, arith::UIToFPOp>(conversion) ||
      !conversion->getOperand(0).getType().isInteger(8))
    return {};
  double lowest = isa<arith::UIToFPOp>(conversion) ? 0 : INT8_MIN;
  return zero == 0 && low <= lowest && high >= lowest + UINT8_MAX ? conversion->getOperand(0)
                                                                  : Value();
}

static void simplify(GenericOp op, arith::TruncIOp narrowing, bool mayReorder) {
  auto conversion = narrowing.getIn().getDefiningOp<arith::FPToSIOp>();
  if (!conversion || !narrowing.getType().isInteger(8))
    return;
  Ramp outer = Ramp::peel(op, conversion.getIn(), /*mayScale=*/false);
  auto rounding = outer.x.getDefiningOp<math::RoundEvenOp>();
  auto isSmallInteger = [](double x) { return x == std::trunc(x) && std::abs(x) <= UINT8_MAX; };
  if (!rounding || !llvm::all_of(std::array{outer.shift, outer.low, outer.high}, isSmallInteger))
    return;

  ImplicitLocOpBuilder b(narrowing.getLoc(), narrowing);
  Formula steps(b, b.getLoc(), rounding.getOperand());
  double zero = outer.shift, low = outer.low - zero, high = outer.high - zero;
  if (mayReorder && comesFromIntegers(op, steps)) {
    Ramp inner = Ramp::peel(op, steps, /*mayScale=*/true);
    std::tie(low, high) =
        std::pair(std::clamp(inner.low, low, high), std::clamp(inner.high, low, high));
    if (Value same = findSameByte(inner.x, inner.shift + zero, low + zero, high + zero);
        same && inner.getSlope() == 1)
      return narrowing.replaceAllUsesWith(same);
    steps = emitLinear(b, op, inner);
  }
  // A flip of the top bit after it is a part of the zero point.
  Operation *last = narrowing;
  APInt mask;
  if (narrowing->hasOneUse() &&
      matchPattern(*narrowing->user_begin(),
                   m_Op<arith::XOrIOp>(matchers::m_Any(), m_ConstantInt(&mask))) &&
      mask.isSignMask()) {
    last = *narrowing->user_begin();
    zero += outer.low < 0 ? 128 : -128;
  }
  Formula integer = clamp(steps, low, high).apply<math::RoundEvenOp>().to(conversion.getType());
  // A range that is known to fit lets LLVM narrow with the saturating packs.
  using Overflow = arith::IntegerOverflowFlags;
  Overflow fits = low + zero >= 0 && high + zero <= UINT8_MAX         ? Overflow::nuw
                  : low + zero >= INT8_MIN && high + zero <= INT8_MAX ? Overflow::nsw
                                                                      : Overflow::none;
  last->getResult(0).replaceAllUsesWith(
      arith::TruncIOp::create(b, narrowing.getType(), Value(integer + int64_t(zero)), fits));
}

namespace {
struct FoldRequantizationPass : tensorc::impl::FoldRequantizationPassBase<FoldRequantizationPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    bool mayReorder = !readTarget(getOperation()).strictMath;
    for (GenericOp op : collect<GenericOp>(getOperation())) {
      if (op.getBody()->getOps<math::RoundEvenOp>().empty())
        continue;
      Blame blame(op.getLoc());
      for (auto narrowing : llvm::to_vector(op.getBody()->getOps<arith::TruncIOp>()))
        simplify(op, narrowing, mayReorder);
      pruneBody(rewriter, op);
    }
    for (GenericOp op : collect<GenericOp>(getOperation()))
      if (isCopy(op) && getElementTypeOrSelf(op.getResult(0)).isInteger(8) &&
          op.getInputs()[0].getType() == op.getResult(0).getType() &&
          llvm::all_equal(op.getIndexingMapsArray()))
        rewriter.replaceOp(op, op.getInputs()[0]);
    eraseDeadOps(getOperation());
  }
};
} // namespace
