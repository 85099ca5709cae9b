// The tile stage: from kernels on tensors to parallel loops over tiles of buffers.
#pragma once

#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/Pass.h"

namespace tensorc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Tile/Passes.h.inc"

void addTileStage(OpPassManager &pm);

} // namespace tensorc
