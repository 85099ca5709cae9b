// Turns the dialect's sequential ops into loops.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Pass/Pass.h"

namespace tensorc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/Expand/Passes.h.inc"

} // namespace tensorc
