// Links the routines of runtime/matrix and runtime/order that a model calls into its code.
#pragma once

#include "compiler/Target/Target.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace tensorc {

/// Defines each routine that `module` declares, and whatever that needs, with internal linkage: the
/// code for two CPUs must not share a template's instances.
llvm::Error linkRoutines(llvm::Module &module, const Target &target);

} // namespace tensorc
