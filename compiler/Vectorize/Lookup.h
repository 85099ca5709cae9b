// Looks a vector of bytes up in a table of 256 bytes, with the CPU's shuffles.
#pragma once

#include "compiler/Support/Index.h"
#include "compiler/Target/Target.h"

namespace tensorc {

/// `table` is a vector of 256 bytes, and `bytes` a vector of any length.
Value emitByteLookup(ImplicitLocOpBuilder &b, const Target &target, Value table, Value bytes);

} // namespace tensorc
