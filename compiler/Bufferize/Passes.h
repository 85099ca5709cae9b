// The bufferize stage: from launches on tensors to launches on planned memory.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tensorc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Bufferize/Passes.h.inc"

void addBufferizeStage(OpPassManager &passes);

/// Tells One-Shot Bufferize how `tensorc.launch` uses its operands.
void registerLaunchBufferization(DialectRegistry &registry);

} // namespace tensorc
