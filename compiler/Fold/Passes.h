// Constant folding, which the fuse stage runs.
#pragma once

#include "compiler/Fold/Compiled.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tensorc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Fold/Passes.h.inc"

/// With a `runner`, the pass also folds what would take its interpreter too long.
std::unique_ptr<Pass> createFoldConstantsPass(ModuleRunner runner,
                                              const FoldConstantsPassOptions &options = {});

} // namespace tensorc
