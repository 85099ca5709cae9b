#include "compiler/Dialect/Ops.h"
#include "mlir/IR/TypeUtilities.h"

using namespace tensorc;

namespace {
/// The axes of each operand. Those that start with `#` hold integers.
struct RoutineSignature {
  size_t inputCount;
  SmallVector<StringRef> operands;
};
} // namespace

static RoutineSignature getSignature(Routine routine) {
  switch (routine) {
  case Routine::Lu:
    return {1, {"mn", "mn", "#k", "#"}};
  case Routine::LuSolve:
    return {3, {"mm", "#m", "mr", "mr"}};
  case Routine::Cholesky:
    return {1, {"mm", "mm", "#"}};
  case Routine::SolveLower:
  case Routine::SolveUpper:
    return {2, {"mm", "mr", "mr"}};
  case Routine::Qr:
    return {1, {"mn", "mr", "rn"}};
  case Routine::Svd:
    return {1, {"mn", "mr", "k", "sn", "#"}};
  case Routine::SvdVals:
    return {1, {"mn", "k"}};
  case Routine::Eigh:
    return {1, {"mm", "m", "mm", "#"}};
  case Routine::Factorize:
    return {1, {"mn", "#", "mn", "a"}};
  case Routine::FactorizedSolve:
    return {4, {"#", "mn", "a", "mr", "nr"}};
  }
  llvm_unreachable("unknown routine");
}

StringRef MatrixOp::getProblemAxes(OpOperand &operand) {
  return getSignature(getRoutine()).operands[operand.getOperandNumber()].ltrim('#');
}

int64_t MatrixOp::getBatchRank(OpOperand &operand) {
  return cast<ShapedType>(operand.get().getType()).getRank() - std::ssize(getProblemAxes(operand));
}

Type MatrixOp::getEntryType() {
  return getElementTypeOrSelf(getOperand(getRoutine() == Routine::FactorizedSolve ? 1 : 0));
}

LogicalResult MatrixOp::verify() {
  RoutineSignature signature = getSignature(getRoutine());
  if (getInputs().size() != signature.inputCount || getNumOperands() != signature.operands.size())
    return emitOpError("has the wrong number of operands for its routine");
  if (!isa<Float32Type, Float64Type>(getEntryType()))
    return emitOpError("needs matrices of f32 or f64");
  int64_t batchRank = getBatchRank(getOutputsMutable()[0]);
  for (auto [operand, axes] : llvm::zip((*this)->getOpOperands(), signature.operands)) {
    Type element = getElementTypeOrSelf(operand.get());
    bool isShared = getBatchRank(operand) == 0 && !isDpsInit(&operand);
    if (batchRank < 0 || (getBatchRank(operand) != batchRank && !isShared) ||
        (axes.starts_with("#") ? !element.isInteger(32) : element != getEntryType()))
      return emitOpError("operand ") << operand.getOperandNumber() << " has the wrong rank or type";
  }
  return success();
}
