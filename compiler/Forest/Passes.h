// The lowering of decision trees, which the tile stage runs.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tensorc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Forest/Passes.h.inc"

} // namespace tensorc
