// The prologue of the model's function: the ops at its start that depend on input shapes alone.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tensorc {

/// Whether `op` is a check, scalar arithmetic or the size of an input: an op that belongs in the
/// prologue if the definitions of its scalar operands do.
bool isShapeOp(Operation *op);

/// The first op after the prologue.
Operation *findPrologueEnd(func::FuncOp function);

} // namespace tensorc
