// Makes MLIR's vocabulary visible in the project's namespace.
#pragma once

#include "mlir/Support/LLVM.h"

namespace tensorc {
using namespace mlir;
} // namespace tensorc
