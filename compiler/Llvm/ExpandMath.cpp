// Replaces the arithmetic that CPUs have no vector instruction for. Elementary functions become
// polynomials, and the few that have none here call the C library for each lane.

#include "compiler/Dialect/Attributes.h"
#include "compiler/Llvm/Elementary.h"
#include "compiler/Llvm/ElementaryF64.h"
#include "compiler/Llvm/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tensorc {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "compiler/Llvm/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

namespace {
struct Expansion {
  /// That of the C library, which the math dialect shares.
  StringLiteral name;
  Formula (*f32)(Formula);
  Formula (*f64)(Formula);
};
} // namespace

static constexpr Expansion expansions[] = {
    {"acos", elementary::acos, elementary::f64::acos},
    {"acosh", elementary::acosh, elementary::f64::acosh},
    {"asin", elementary::asin, elementary::f64::asin},
    {"asinh", elementary::asinh, elementary::f64::asinh},
    {"atan", elementary::atan, elementary::f64::atan},
    {"atanh", elementary::atanh, elementary::f64::atanh},
    {"cos", elementary::cos, elementary::f64::cos},
    {"cosh", elementary::cosh, elementary::f64::cosh},
    {"erf", elementary::erf, elementary::f64::erf},
    {"exp", elementary::exp, elementary::f64::exp},
    {"exp2", elementary::exp2, elementary::f64::exp2},
    {"expm1", elementary::expm1, elementary::f64::expm1},
    {"log", elementary::log, elementary::f64::log},
    {"log10", elementary::log10, elementary::f64::log10},
    {"log1p", elementary::log1p, elementary::f64::log1p},
    {"log2", elementary::log2, elementary::f64::log2},
    {"sin", elementary::sin, elementary::f64::sin},
    {"sinh", elementary::sinh, elementary::f64::sinh},
    {"tan", elementary::tan, elementary::f64::tan},
    {"tanh", elementary::tanh, elementary::f64::tanh},
};

static bool isSingle(Value value) { return getElementTypeOrSelf(value).isF32(); }

/// The number that every lane of `value` holds, if that is a constant.
static std::optional<double> matchNumber(Value value) {
  if (auto broadcast = value.getDefiningOp<vector::BroadcastOp>())
    value = broadcast.getSource();
  APFloat number(0.0);
  if (!matchPattern(value, m_ConstantFloat(&number)))
    return std::nullopt;
  return number.convertToDouble();
}

/// The `exp(x)` of `1 + exp(x)` in f32, if nothing else uses it.
static math::ExpOp findExponentialBesideOne(Operation *sum) {
  if (!isa<arith::AddFOp>(sum))
    return nullptr;
  for (unsigned side : {0, 1})
    if (auto power = sum->getOperand(side).getDefiningOp<math::ExpOp>();
        power && power->hasOneUse() && isSingle(power) &&
        matchNumber(sum->getOperand(1 - side)) == 1)
      return power;
  return nullptr;
}

/// Runs `step` `count` times on `state`, and gives the last state.
static ValueRange repeat(Formula anchor, int64_t count, ValueRange state,
                         function_ref<SmallVector<Value>(Value, ValueRange)> step) {
  OpBuilder &b = anchor.getBuilder();
  Formula zero(b, anchor.getLoc(), arith::ConstantIndexOp::create(b, anchor.getLoc(), 0));
  Value end = zero.like(count);
  return scf::ForOp::create(b, anchor.getLoc(), zero, end, zero.like(1), state,
                            [&](OpBuilder &, Location loc, Value index, ValueRange carried) {
                              scf::YieldOp::create(b, loc, step(index, carried));
                            })
      .getResults();
}

/// Squares and multiplies. With a negative exponent, only a base of 1 or -1 gives other than 0.
static Value expandIntegerPower(Formula base, Formula exponent) {
  Value one = base.like(1);
  int64_t bits = getElementTypeOrSelf(base.getType()).getIntOrFloatBitWidth();
  Formula power(base.getBuilder(), base.getLoc(),
                repeat(base, bits, {one, base, exponent}, [&](Value, ValueRange state) {
                  auto at = [&](int i) {
                    return Formula(base.getBuilder(), base.getLoc(), state[i]);
                  };
                  return SmallVector<Value>{select((at(2) & 1) != 0, at(0) * at(1), at(0)),
                                            at(1) * at(1), at(2) >> 1};
                })[0]);
  return select((exponent < 0) & (base != 1) & (base != -1), 0, power);
}

/// `x` to a power that takes a few multiplications or a root; null for any other.
static Value expandSmallPower(Formula x, double exponent) {
  if (std::abs(exponent) == 0.5) {
    // Unlike the root, the power is positive at -0 and at minus infinity.
    Formula root = select(x == -INFINITY, INFINITY, sqrt(x + 0));
    return exponent > 0 ? root : 1 / root;
  }
  if (exponent != std::trunc(exponent) || exponent < -2 || exponent > 4)
    return {};
  if (exponent == 0)
    return x.like(1);
  Formula base = exponent > 0 ? x : 1 / x;
  Formula power = base;
  for (int i = 1; i < std::abs(exponent); ++i)
    power = power * base;
  return power;
}

/// x86 has instructions for `a > b ? a : b`, and needs several more for IEEE's `maximum`. This
/// keeps its NaN, and drops only its order of the two zeros.
static Value expandExtremum(Formula a, Formula b, bool isMaximum) {
  if (matchNumber(b))
    std::swap(a, b);
  if (!std::isnan(matchNumber(a).value_or(NAN)))
    return select(isMaximum ? a > b : a < b, a, b);
  // A lane of all ones is a NaN, and setting it takes an OR where `b` itself would take a blend.
  Formula picked = select(isMaximum ? b > a : b < a, b, a);
  Type type = getElementTypeOrSelf(a),
       bits = a.getBuilder().getIntegerType(type.getIntOrFloatBitWidth());
  return select(b != b, -1, picked.bitcast(bits)).bitcast(type);
}

/// A quotient in f64 truncates to the exact one of integers of up to 32 bits.
static Formula divideAsDoubles(Operation *op, Formula a, Formula b, bool isSigned) {
  Builder &builder = a.getBuilder();
  Type type = getElementTypeOrSelf(a.getType());
  auto widen = [&](Formula x) {
    return isSigned ? x.to(builder.getF64Type()) : x.unsignedTo(builder.getF64Type());
  };
  Formula dividend = widen(a);
  Type whole = builder.getIntegerType(isSigned || type.getIntOrFloatBitWidth() < 32 ? 32 : 64);
  Formula quotient = (dividend / widen(b)).to(whole).to(type);
  return isa<arith::DivSIOp, arith::DivUIOp>(op) ? quotient : a - quotient * b;
}

/// No CPU divides vectors of integers. LLVM does well by itself only for a constant divisor.
static SmallVector<Value> expandDivision(Operation *op, Formula a, Formula b) {
  auto type = dyn_cast<VectorType>(a.getType());
  auto splat = Value(b).getDefiningOp<vector::BroadcastOp>();
  if (!type || matchPattern(splat ? splat.getSource() : Value(b), m_Constant()))
    return {};
  if (!type.getElementType().isIndex() && type.getElementTypeBitWidth() <= 32)
    return {divideAsDoubles(op, a, b, isa<arith::DivSIOp, arith::RemSIOp>(op))};
  // Most wide integers are sizes and positions, which are small.
  OpBuilder &builder = a.getBuilder();
  Value areSmall = vector::ReductionOp::create(builder, a.getLoc(), vector::CombiningKind::AND,
                                               ((a | b) >> 31) == 0);
  auto divideSmall = [&](OpBuilder &, Location loc) {
    Formula dividend = a.to(builder.getI32Type());
    Formula result = divideAsDoubles(op, dividend, b.to(builder.getI32Type()), /*isSigned=*/true);
    scf::YieldOp::create(builder, loc, Value(result.to(type.getElementType())));
  };
  auto divideEach = [&](OpBuilder &, Location loc) {
    scf::YieldOp::create(builder, loc, builder.clone(*op)->getResults());
  };
  return {scf::IfOp::create(builder, a.getLoc(), areSmall, divideSmall, divideEach).getResult(0)};
}

/// For WebAssembly, LLVM unfuses a multiply-add that is wider than a register. It does fuse these.
static Value expandMultiplyAdd(OpBuilder &b, vector::FMAOp op) {
  auto mayFuse = arith::FastMathFlags::contract;
  Value product = arith::MulFOp::create(b, op.getLoc(), op.getLhs(), op.getRhs(), mayFuse);
  return arith::AddFOp::create(b, op.getLoc(), product, op.getAcc(), mayFuse);
}

namespace {
class MathExpander {
public:
  MathExpander(ModuleOp module) : symbols(module), target(readTarget(module)) {}
  /// The values that replace the results of `op`; none if it stays.
  SmallVector<Value> expand(OpBuilder &b, Operation *op);

private:
  Value callLibrary(StringRef name, ArrayRef<Formula> operands);
  Value expandFunction(StringRef name, ArrayRef<Formula> operands);
  Value callLibraryWhere(Formula isRare, StringRef name, ArrayRef<Formula> operands, Formula usual);
  Value expandPower(Formula x, Formula y);
  Value expandRemainder(Formula x, Formula y);
  /// With strict math, results in f64 are those of the C library.
  bool mayApproximate(Formula x) const { return isSingle(x) || !target.strictMath; }

  SymbolTable symbols;
  Target target;
};
} // namespace

Value MathExpander::callLibrary(StringRef name, ArrayRef<Formula> operands) {
  Formula x = operands.front();
  OpBuilder &b = x.getBuilder();
  Location loc = x.getLoc();
  std::string symbol = (name + (isSingle(x) ? "f" : "")).str();
  auto callee = symbols.lookup<func::FuncOp>(symbol);
  if (!callee) {
    Type type = getElementTypeOrSelf(x.getType());
    callee = func::FuncOp::create(
        loc, symbol, b.getFunctionType(SmallVector<Type>(operands.size(), type), type));
    callee.setPrivate();
    symbols.insert(callee);
  }
  auto vectorType = dyn_cast<VectorType>(x.getType());
  if (!vectorType)
    return func::CallOp::create(b, loc, callee, SmallVector<Value>(operands)).getResult(0);
  return repeat(x, vectorType.getNumElements(), Value(x), [&](Value lane, ValueRange results) {
    auto arguments = llvm::map_to_vector(operands, [&](Value operand) -> Value {
      return vector::ExtractOp::create(b, loc, operand, OpFoldResult(lane));
    });
    Value result = func::CallOp::create(b, loc, callee, arguments).getResult(0);
    return SmallVector<Value>{
        vector::InsertOp::create(b, loc, result, results.front(), OpFoldResult(lane))};
  })[0];
}

Value MathExpander::callLibraryWhere(Formula isRare, StringRef name, ArrayRef<Formula> operands,
                                     Formula usual) {
  OpBuilder &b = usual.getBuilder();
  Value anyRare = isRare;
  if (isa<VectorType>(usual.getType()))
    anyRare = vector::ReductionOp::create(b, usual.getLoc(), vector::CombiningKind::OR, anyRare);
  auto fix = [&](OpBuilder &, Location loc) {
    Formula exact(b, loc, callLibrary(name, operands));
    scf::YieldOp::create(b, loc, Value(select(isRare, exact, usual)));
  };
  auto keep = [&](OpBuilder &, Location loc) { scf::YieldOp::create(b, loc, Value(usual)); };
  return scf::IfOp::create(b, usual.getLoc(), anyRare, fix, keep).getResult(0);
}

Value MathExpander::expandFunction(StringRef name, ArrayRef<Formula> operands) {
  Formula x = operands.front();
  const Expansion *found =
      llvm::find_if(expansions, [&](const Expansion &entry) { return entry.name == name; });
  if (found == std::end(expansions) || !mayApproximate(x))
    return callLibrary(name, operands);
  auto type = dyn_cast<VectorType>(x.getType());
  if (name == "exp" && isSingle(x) && target.has("avx512f") && type &&
      type.getNumElements() % 16 == 0)
    return elementary::expOnAvx512(x);
  Formula result = (isSingle(x) ? found->f32 : found->f64)(x);
  if (!llvm::is_contained({"sin", "cos", "tan"}, name))
    return result;
  // Huge arguments need hundreds of bits of pi.
  return callLibraryWhere(abs(x) > elementary::trigonometricLimit, name, x, result);
}

/// Exact: the rounded quotient is at most 1 too large, and what it leaves takes no rounding.
Value MathExpander::expandRemainder(Formula x, Formula y) {
  Formula divisor = abs(y), quotient = (abs(x) / divisor).apply<math::TruncOp>();
  Formula left = (-quotient).apply<math::FmaOp>(Value(divisor), Value(abs(x)));
  Formula usual = copySign(select(left < 0, left + divisor, left), x);
  Formula isUsual = (quotient < (isSingle(x) ? 0x1p23 : 0x1p52)) & (divisor < INFINITY);
  return callLibraryWhere(~isUsual, "fmod", {x, y}, usual);
}

Value MathExpander::expandPower(Formula x, Formula y) {
  if (std::optional<double> exponent = matchNumber(y))
    if (Value power = expandSmallPower(x, *exponent))
      return power;
  if (!mayApproximate(x))
    return callLibrary("pow", {x, y});
  return isSingle(x) ? elementary::pow(x, y) : elementary::f64::pow(x, y);
}

SmallVector<Value> MathExpander::expand(OpBuilder &b, Operation *op) {
  using Values = SmallVector<Value>;
  auto x =
      llvm::map_to_vector(op->getOperands(), [&](Value v) { return Formula(b, op->getLoc(), v); });
  return llvm::TypeSwitch<Operation *, Values>(op)
      .Case<math::AcosOp, math::AcoshOp, math::AsinOp, math::AsinhOp, math::AtanOp, math::Atan2Op,
            math::AtanhOp, math::CbrtOp, math::CosOp, math::CoshOp, math::ErfOp, math::ErfcOp,
            math::ExpOp, math::Exp2Op, math::ExpM1Op, math::LogOp, math::Log10Op, math::Log1pOp,
            math::Log2Op, math::SinOp, math::SinhOp, math::TanOp, math::TanhOp>(
          [&](auto) { return Values{expandFunction(op->getName().stripDialect(), x)}; })
      .Case([&](arith::AddFOp) {
        auto power = findExponentialBesideOne(op);
        return power ? Values{elementary::onePlusExp({b, op->getLoc(), power.getOperand()})}
                     : Values();
      })
      .Case([&](math::SincosOp) {
        return Values{expandFunction("sin", x), expandFunction("cos", x)};
      })
      .Case([&](math::PowFOp) { return Values{expandPower(x[0], x[1])}; })
      .Case([&](math::FPowIOp) {
        return Values{expandPower(x[0], x[1].to(getElementTypeOrSelf(x[0].getType())))};
      })
      .Case([&](math::IPowIOp) { return Values{expandIntegerPower(x[0], x[1])}; })
      .Case([&](arith::RemFOp) {
        // WebAssembly's multiply-add may round twice.
        bool isFused = target.hasFma() && !target.has("simd128");
        return isFused ? Values{expandRemainder(x[0], x[1])} : Values();
      })
      .Case<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(
          [&](auto) { return expandDivision(op, x[0], x[1]); })
      .Case([&](math::ClampFOp) {
        return Values{select(x[0] > x[2], x[2], select(x[0] < x[1], x[1], x[0]))};
      })
      .Case<arith::MaximumFOp, arith::MinimumFOp>([&](auto) {
        return target.isArm() ? Values()
                              : Values{expandExtremum(x[0], x[1], isa<arith::MaximumFOp>(op))};
      })
      .Case([&](vector::FMAOp fused) {
        return target.has("simd128") ? Values{expandMultiplyAdd(b, fused)} : Values();
      })
      .Default(Values());
}

namespace {
struct ExpandMathPass : tensorc::impl::ExpandMathPassBase<ExpandMathPass> {
  void runOnOperation() override {
    MathExpander expander(getOperation());
    getOperation().walk([&](Operation *op) {
      if (!op->hasTrait<OpTrait::Elementwise>())
        return;
      if (op->hasOneUse() && findExponentialBesideOne(*op->user_begin()) == op)
        return;
      OpBuilder b(op);
      if (SmallVector<Value> results = expander.expand(b, op); !results.empty()) {
        math::ExpOp absorbed = findExponentialBesideOne(op);
        op->replaceAllUsesWith(results);
        op->erase();
        if (absorbed)
          absorbed.erase();
      }
    });
  }
};
} // namespace
