// Rewrites the ops that later stages do not know in terms of those that they do.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Pass/Pass.h"

namespace tensorc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Expand/Passes.h.inc"

} // namespace tensorc
