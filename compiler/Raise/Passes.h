// The raise stage: from loops whose trips are independent to ops on whole tensors.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace tensorc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Raise/Passes.h.inc"

void addRaiseStage(OpPassManager &passes);

/// The `scf.for` and `scf.while` ops of a function, inner ones first.
SmallVector<Operation *> findLoops(func::FuncOp function);

} // namespace tensorc
