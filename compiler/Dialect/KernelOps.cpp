#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace tensorc;

bool LaunchOp::isKept(OpOperand &output) {
  return llvm::is_contained(getKeeps(),
                            output.getOperandNumber() - getOutputs().getBeginOperandIndex());
}

MemRefType LaunchOp::getFlatType(Type shaped) {
  Type element = getElementTypeOrSelf(shaped);
  if (element.isInteger(1))
    element = IntegerType::get(shaped.getContext(), 8);
  return MemRefType::get({ShapedType::kDynamic}, element);
}

void LaunchOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  for (OpOperand &operand : (*this)->getOpOperands()) {
    if (!isa<MemRefType>(operand.get().getType()))
      continue;
    if (!isDpsInit(&operand) || isKept(operand))
      effects.emplace_back(MemoryEffects::Read::get(), &operand);
    if (isDpsInit(&operand))
      effects.emplace_back(MemoryEffects::Write::get(), &operand);
  }
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError("names no function");
  SmallVector<Type> expected(getScalars().getTypes());
  for (Value operand : getOperands().drop_front(getScalars().size()))
    expected.push_back(getFlatType(operand.getType()));
  if (kernel.getFunctionType() != FunctionType::get(getContext(), expected, {}))
    return emitOpError("does not match the type of ") << getKernelAttr();
  return success();
}
