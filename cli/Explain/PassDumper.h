// Shows the whole module after each pass of a pipeline.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir {
class PassManager;
} // namespace mlir

namespace tensorc {

/// Has `passes` call `dump` once for each pass, with the pass's flag. Passes on functions run one
/// function at a time, so for those `dump` gets a module made of each function after that pass.
void dumpAfterEachPass(PassManager &passes, std::function<void(StringRef, ModuleOp)> dump);

} // namespace tensorc
