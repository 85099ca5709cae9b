// Reads a model that is already MLIR: written by hand, by another tool, or by `--stop-after`.
#pragma once

#include "compiler/Dialect/Attributes.h"
#include "frontends/Builder/Model/ModelFolder.h"
#include "mlir/IR/BuiltinOps.h"

namespace tensorc {

/// Text that names no stage is given the form that `import` leaves: one function, with a signature.
OwningOpRef<ModuleOp> readMlir(ModelFolder &folder, MLIRContext &context);

} // namespace tensorc
