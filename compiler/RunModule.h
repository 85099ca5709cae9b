// Compiles a module and runs it inside the compiler's own process.
#pragma once

#include "compiler/Fold/Compiled.h"

namespace tensorc {

/// A `ModuleRunner`. The code is for the oldest CPU of this machine's architecture, so the results
/// do not depend on which machine compiles a model.
std::optional<Constants> runModule(ModuleOp module, ArrayRef<ElementsAttr> inputs);

} // namespace tensorc
