// Replaces the ops of the math dialect that no CPU has an instruction for. Those of Elementary.h
// become vector arithmetic in f32; the rest, and all in f64, call the C library for each lane.

#include "compiler/Dialect/Attributes.h"
#include "compiler/Llvm/Elementary.h"
#include "compiler/Llvm/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/ADT/TypeSwitch.h"

namespace tensorc {
#define GEN_PASS_DEF_EXPANDMATHPASS
#include "compiler/Llvm/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

using Expansion = Formula (*)(Formula);

/// Names are those of the C library, which the math dialect shares.
static Expansion findExpansion(StringRef name) {
  return llvm::StringSwitch<Expansion>(name)
      .Case("acos", elementary::acos)
      .Case("acosh", elementary::acosh)
      .Case("asin", elementary::asin)
      .Case("asinh", elementary::asinh)
      .Case("atan", elementary::atan)
      .Case("atanh", elementary::atanh)
      .Case("cos", elementary::cos)
      .Case("cosh", elementary::cosh)
      .Case("erf", elementary::erf)
      .Case("exp", elementary::exp)
      .Case("exp2", elementary::exp2)
      .Case("expm1", elementary::expm1)
      .Case("log", elementary::log)
      .Case("log10", elementary::log10)
      .Case("log1p", elementary::log1p)
      .Case("log2", elementary::log2)
      .Case("sin", elementary::sin)
      .Case("sinh", elementary::sinh)
      .Case("tan", elementary::tan)
      .Case("tanh", elementary::tanh)
      .Default(nullptr);
}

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
  Value expandTrigonometric(StringRef name, Formula x);
  Value expandPower(Formula x, Formula y);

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

/// Huge arguments are rare and need hundreds of bits of pi, so the C library takes them.
Value MathExpander::expandTrigonometric(StringRef name, Formula x) {
  OpBuilder &b = x.getBuilder();
  Formula usual = findExpansion(name)(x);
  Formula isHuge = abs(x) > elementary::trigonometricLimit;
  Value anyHuge = isHuge;
  if (isa<VectorType>(x.getType()))
    anyHuge = vector::ReductionOp::create(b, x.getLoc(), vector::CombiningKind::OR, anyHuge);
  auto fixHuge = [&](OpBuilder &, Location loc) {
    Formula exact(b, loc, callLibrary(name, x));
    scf::YieldOp::create(b, loc, Value(select(isHuge, exact, usual)));
  };
  auto keep = [&](OpBuilder &, Location loc) { scf::YieldOp::create(b, loc, Value(usual)); };
  return scf::IfOp::create(b, x.getLoc(), anyHuge, fixHuge, keep).getResult(0);
}

Value MathExpander::expandFunction(StringRef name, ArrayRef<Formula> operands) {
  Expansion expansion = findExpansion(name);
  if (!expansion || !isSingle(operands.front()))
    return callLibrary(name, operands);
  if (llvm::is_contained({"sin", "cos", "tan"}, name))
    return expandTrigonometric(name, operands.front());
  return expansion(operands.front());
}

Value MathExpander::expandPower(Formula x, Formula y) {
  if (std::optional<double> exponent = matchNumber(y))
    if (Value power = expandSmallPower(x, *exponent))
      return power;
  return isSingle(x) ? Value(elementary::pow(x, y)) : callLibrary("pow", {x, y});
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
      .Case([&](math::SincosOp) {
        return Values{expandFunction("sin", x), expandFunction("cos", x)};
      })
      .Case([&](math::PowFOp) { return Values{expandPower(x[0], x[1])}; })
      .Case([&](math::FPowIOp) {
        return Values{expandPower(x[0], x[1].to(getElementTypeOrSelf(x[0].getType())))};
      })
      .Case([&](math::IPowIOp) { return Values{expandIntegerPower(x[0], x[1])}; })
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
      OpBuilder b(op);
      if (SmallVector<Value> results = expander.expand(b, op); !results.empty()) {
        op->replaceAllUsesWith(results);
        op->erase();
      }
    });
  }
};
} // namespace
