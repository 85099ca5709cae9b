#include "compiler/Support/Dequantization.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace tensorc;
using Match = std::optional<Dequantization>;

/// `integer` has at most 8 bits.
static Match matchSteps(Value integer, bool isUnsigned) {
  Operation *op = integer.getDefiningOp();
  if (!op)
    return integer.getType().isInteger(8)
               ? Match({.steps = cast<BlockArgument>(integer), .isUnsigned = isUnsigned})
               : std::nullopt;
  if (isa<arith::ExtUIOp>(op) || (isa<arith::ExtSIOp>(op) && !isUnsigned))
    return matchSteps(op->getOperand(0), isa<arith::ExtUIOp>(op));
  if (!isa<arith::TruncIOp, arith::XOrIOp>(op))
    return std::nullopt;
  auto byte = dyn_cast<BlockArgument>(op->getOperand(0));
  if (!byte || !byte.getType().isInteger(8))
    return std::nullopt;
  if (integer.getType().isInteger(4))
    return Dequantization{.steps = byte, .bits = 4, .isUnsigned = isUnsigned};
  APInt mask;
  if (isa<arith::XOrIOp>(op) && matchPattern(op->getOperand(1), m_ConstantInt(&mask)) &&
      mask.isSignMask())
    return Dequantization{
        .steps = byte, .isUnsigned = !isUnsigned, .bias = isUnsigned ? 128 : -128};
  return std::nullopt;
}

static Match matchWithin(Value scalar, Dequantization::Resolver resolve, int depth) {
  if (depth == 0)
    return std::nullopt;
  auto matchOperand = [&](Value operand) { return matchWithin(operand, resolve, depth - 1); };
  Operation *op = scalar.getDefiningOp();
  if (!op) {
    Value source = resolve ? resolve(cast<BlockArgument>(scalar)) : Value();
    return source ? matchOperand(source) : std::nullopt;
  }
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return matchOperand(op->getOperand(0));
  if (isa<arith::ExtSIOp, arith::ExtUIOp, arith::SIToFPOp, arith::UIToFPOp>(op)) {
    Value integer = op->getOperand(0);
    bool isUnsigned = isa<arith::ExtUIOp, arith::UIToFPOp>(op);
    if (integer.getType().getIntOrFloatBitWidth() <= 8)
      return matchSteps(integer, isUnsigned);
    return isUnsigned ? std::nullopt : matchOperand(integer);
  }
  if (isa<arith::SubFOp, arith::SubIOp>(op)) {
    Match found = matchOperand(op->getOperand(0));
    if (!found || found->zero || found->scale)
      return std::nullopt;
    found->zero = op->getOperand(1);
    return found;
  }
  if (isa<arith::MulFOp>(op))
    for (unsigned side : {0, 1})
      if (Match found = matchOperand(op->getOperand(side)); found && !found->scale) {
        found->scale = op->getOperand(1 - side);
        return found;
      }
  return std::nullopt;
}

Match Dequantization::match(Value scalar, Resolver resolve) {
  // Enough for a conversion around each step, and each of those in an op of its own.
  constexpr int depthLimit = 12;
  if (scalar.getType().isIndex() || scalar.getType().getIntOrFloatBitWidth() <= 8)
    return std::nullopt;
  return matchWithin(scalar, resolve, depthLimit);
}

bool tensorc::isNibble(BlockArgument element) {
  return element.getType().isInteger(8) && !element.use_empty() &&
         llvm::all_of(element.getUsers(), [](Operation *user) {
           return isa<arith::TruncIOp>(user) && user->getResult(0).getType().isInteger(4);
         });
}
