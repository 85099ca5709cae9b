// The first part of the llvm stage: from linalg ops on tiles to vector loops.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/Pass.h"

namespace tensorc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Vectorize/Passes.h.inc"

void addVectorizePasses(OpPassManager &pm);

} // namespace tensorc
