// The llvm stage: from launches of tiled kernels to the LLVM dialect.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tensorc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Llvm/Passes.h.inc"

void addLlvmStage(OpPassManager &passes);

} // namespace tensorc
