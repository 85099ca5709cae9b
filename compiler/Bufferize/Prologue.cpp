#include "compiler/Bufferize/Prologue.h"

#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace tensorc;

bool tensorc::isShapeOp(Operation *op) {
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    auto input = dyn_cast<BlockArgument>(dim.getSource());
    return input && isa<func::FuncOp>(input.getOwner()->getParentOp());
  }
  if (isa<CheckOp>(op))
    return true;
  auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
  return op->getNumRegions() == 0 && op->getNumResults() > 0 && isMemoryEffectFree(op) &&
         llvm::all_of(op->getOperandTypes(), isScalar) &&
         llvm::all_of(op->getResultTypes(), isScalar);
}

Operation *tensorc::findPrologueEnd(func::FuncOp function) {
  return &*llvm::find_if(function.front(), [](Operation &op) { return !isShapeOp(&op); });
}
