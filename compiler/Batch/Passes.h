// The batch stage: from a function mapped over an axis to ops on all examples at once.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tensorc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Batch/Passes.h.inc"

void addBatchStage(OpPassManager &passes);

} // namespace tensorc
