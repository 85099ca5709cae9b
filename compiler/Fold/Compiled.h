// Evaluates constants with compiled kernels, where the interpreter would take too long.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinOps.h"

#include <optional>

namespace tensorc {

using Constants = SmallVector<TypedAttr>;

/// Compiles the only function of `module` for this machine, and runs it on `inputs`. Its shapes are
/// static. Gives nothing if the code cannot be run here.
using ModuleRunner = std::optional<Constants> (*)(ModuleOp module, ArrayRef<ElementsAttr> inputs);

/// Whether the compiler's own process can run `op` without harm, whatever its operands hold.
bool isSafeToRun(Operation *op);

/// The constants that `values` come to. All that they depend on must be safe to run.
std::optional<Constants> evaluateCompiled(ArrayRef<Value> values, ModuleRunner run);

} // namespace tensorc
