// Reads a model that is already MLIR: written by hand, by another tool, or by `--stop-after`.
#pragma once

#include "compiler/Support/Llvm.h"
#include "frontends/Builder/ModelFolder.h"
#include "mlir/IR/BuiltinOps.h"

namespace tensorc {

/// Holds the name of the last stage that a module went through.
constexpr StringLiteral stageAttributeName = "tensorc.stage";

/// Text that names no stage is given the form that `import` leaves: one function, with a signature.
OwningOpRef<ModuleOp> readMlir(ModelFolder &folder, MLIRContext &context);

} // namespace tensorc
