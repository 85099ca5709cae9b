// The fuse stage: from the model's ops to calls of kernels.
#pragma once

#include "compiler/Dialect/Ops.h"
#include "compiler/Fold/Compiled.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/Pass.h"

namespace tensorc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Fuse/Passes.h.inc"

/// `runner` may be null; see `createFoldConstantsPass`.
void addFuseStage(OpPassManager &pm, ModuleRunner runner);

} // namespace tensorc
