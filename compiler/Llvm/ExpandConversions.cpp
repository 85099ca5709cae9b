// Gives conversions one meaning on every CPU, in instructions that vectorise.
//
// f16 and bf16 are storage types: arithmetic on them is done in f32, and every conversion to them
// rounds once, to nearest even. A float that is NaN or outside an integer's range converts as on
// x86: to the least i32 or i64, of which a narrower type keeps the low bits.

#include "compiler/Dialect/Attributes.h"
#include "compiler/Llvm/Passes.h"
#include "compiler/Support/Formula.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace tensorc {
#define GEN_PASS_DEF_EXPANDCONVERSIONSPASS
#include "compiler/Llvm/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

static bool isHalf(Type type) { return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(type)); }

static Type withLaneType(Type type, Type lane) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(lane) : lane;
}

/// For WebAssembly, LLVM converts f16 with a call for each lane, and hangs on some comparisons.
static bool convertsF16ByBits(Formula x) {
  return readTarget(x.getBuilder().getBlock()->getParentOp()).has("simd128");
}

/// What f32's exponent has more than f16's for the same number, in its place.
static constexpr int exponentGap = (127 - 15) << 23;

static Formula extendF16ByBits(Formula x) {
  Type i32 = x.getBuilder().getI32Type(), f32 = x.getBuilder().getF32Type();
  Formula bits = x.bitcast(x.getBuilder().getI16Type()).unsignedTo(i32);
  Formula magnitude = bits & 0x7fff;
  Formula normal = (magnitude << 13) + exponentGap;
  Formula subnormal = (magnitude.to(f32) * 0x1p-24).bitcast(i32);
  Formula result = select(magnitude < 0x400, subnormal,
                          select(magnitude < 0x7c00, normal, normal + exponentGap));
  return (result | ((bits & 0x8000) << 16)).bitcast(f32);
}

static Formula truncateF16ByBits(Formula x) {
  Builder &b = x.getBuilder();
  Formula bits = x.bitcast(b.getI32Type());
  Formula magnitude = bits & INT32_MAX;
  Formula normal = (magnitude - exponentGap + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  // The last place of 0.5 is that of f16's subnormals, so the addition rounds to them.
  Formula subnormal = (abs(x) + 0.5).bitcast(b.getI32Type()) & 0x7ff;
  Formula finite = select(abs(x) < 0x1p-14, subnormal, select(abs(x) < 0x1p16, normal, 0x7c00));
  Formula result = select(x != x, 0x7e00, finite) | ((bits >> 16) & 0x8000);
  return result.to(b.getI16Type()).bitcast(b.getF16Type());
}

/// Extends a 16-bit float to f32, and leaves any other value as it is.
static Formula extendHalf(Formula x) {
  Builder &b = x.getBuilder();
  if (getElementTypeOrSelf(x.getType()).isBF16())
    return (x.bitcast(b.getI16Type()).unsignedTo(b.getI32Type()) << 16).bitcast(b.getF32Type());
  if (!isHalf(x.getType()))
    return x;
  return convertsF16ByBits(x) ? extendF16ByBits(x) : x.to(b.getF32Type());
}

/// From f64 to the f32 neighbour whose last bit is set, unless exact. A second rounding, to fewer
/// bits, then gives what one rounding would.
static Formula roundToOdd(Formula x) {
  Builder &b = x.getBuilder();
  Formula nearest = x.to(b.getF32Type());
  Formula back = nearest.to(b.getF64Type());
  Formula towardZero = nearest.bitcast(b.getI32Type()) - (abs(back) > abs(x)).to(b.getI32Type());
  return (towardZero | (back != x).to(b.getI32Type())).bitcast(b.getF32Type());
}

static Formula truncateToHalf(Formula x, Type half) {
  Builder &b = x.getBuilder();
  if (getElementTypeOrSelf(x.getType()).isF64())
    x = roundToOdd(x);
  if (half.isF16())
    return convertsF16ByBits(x) ? truncateF16ByBits(x) : x.to(half);
  Formula bits = x.bitcast(b.getI32Type());
  Formula rounded = bits + 0x7fff + ((bits >> 16) & 1);
  constexpr int quietBit = 0x400000;
  return (select(x != x, bits | quietBit, rounded) >> 16).to(b.getI16Type()).bitcast(half);
}

/// LLVM's conversion is poison outside the range, which a select does not pass on unless it picks
/// it.
static Formula convertToInteger(Formula x, Type type, bool isUnsigned) {
  OpBuilder &b = x.getBuilder();
  unsigned bits = type.getIntOrFloatBitWidth();
  int width = bits + isUnsigned <= 32 ? 32 : 64;
  Type wide = b.getIntegerType(width);
  Formula result = select(abs(x) < std::ldexp(1.0, width - 1), x.to(wide), llvm::minIntN(width));
  if (isUnsigned && bits == 64) {
    Formula upperHalf = (x - 0x1p63).to(wide) ^ INT64_MIN;
    result = select((x >= 0x1p63) & (x < 0x1p64), upperHalf, result);
  }
  return result.to(type);
}

/// Whether a float has been clamped, by `maxnumf` and then `minnumf`, to constants that an i32
/// holds.
static bool isClamped(Value x) {
  if (auto rounding = x.getDefiningOp<math::RoundEvenOp>())
    x = rounding.getOperand();
  auto isSmall = [](Value bound) {
    APFloat number(0.0);
    return matchPattern(bound, m_ConstantFloat(&number)) &&
           std::abs(number.convertToDouble()) < 0x1p30;
  };
  auto upper = x.getDefiningOp<arith::MinNumFOp>();
  auto lower = upper ? upper.getLhs().getDefiningOp<arith::MaxNumFOp>() : nullptr;
  return lower && isSmall(upper.getRhs()) && isSmall(lower.getRhs());
}

/// Converts a float that is known to be in range. x86 rounds it on the way, in the same
/// instruction.
static Value convertClamped(OpBuilder &b, arith::FPToSIOp op) {
  auto rounding = op.getIn().getDefiningOp<math::RoundEvenOp>();
  if (!rounding || !isa<VectorType>(op.getType()) || !readTarget(op).has("sse2"))
    return {};
  return LLVM::CallIntrinsicOp::create(b, op.getLoc(), op.getType(), b.getStringAttr("llvm.lrint"),
                                       ValueRange(rounding.getOperand()))
      .getResult(0);
}

/// Does `op` in f32 where it has 16-bit floats.
static Value computeInSingle(OpBuilder &b, Operation *op) {
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) -> Value {
    return extendHalf({b, op->getLoc(), operand});
  });
  Type type = op->getResult(0).getType();
  if (!isHalf(type))
    return clone(b, op, type, operands)->getResult(0);
  // An f32 would round a large integer a first time.
  Type lane = getElementTypeOrSelf(type);
  bool isLargeInteger = lane.isBF16() && isa<arith::SIToFPOp, arith::UIToFPOp>(op) &&
                        getElementTypeOrSelf(operands[0]).getIntOrFloatBitWidth() > 16;
  Type wide = withLaneType(type, isLargeInteger ? b.getF64Type() : b.getF32Type());
  return truncateToHalf({b, op->getLoc(), clone(b, op, wide, operands)->getResult(0)}, lane);
}

/// What replaces `op`, or null if it stays.
static Value expand(OpBuilder &b, Operation *op) {
  Formula x(b, op->getLoc(), op->getOperand(0));
  Type lane = getElementTypeOrSelf(op->getResult(0));
  if (isa<arith::FPToSIOp>(op) && lane.isInteger(32) && getElementTypeOrSelf(x.getType()).isF32() &&
      isClamped(x))
    return convertClamped(b, cast<arith::FPToSIOp>(op));
  if (isa<arith::FPToSIOp, arith::FPToUIOp>(op))
    return convertToInteger(extendHalf(x), lane, isa<arith::FPToUIOp>(op));
  if (isa<arith::SelectOp, arith::BitcastOp>(op) ||
      (!isHalf(lane) && llvm::none_of(op->getOperandTypes(), isHalf)))
    return {};
  if (isa<arith::ExtFOp>(op))
    return extendHalf(x).to(lane);
  if (isa<arith::TruncFOp>(op))
    return truncateToHalf(x, lane);
  return computeInSingle(b, op);
}

namespace {
struct ExpandConversionsPass : tensorc::impl::ExpandConversionsPassBase<ExpandConversionsPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (!op->hasTrait<OpTrait::Elementwise>() || op->getNumResults() != 1)
        return;
      OpBuilder b(op);
      if (Value result = expand(b, op)) {
        op->getResult(0).replaceAllUsesWith(result);
        op->erase();
      }
    });
  }
};
} // namespace
