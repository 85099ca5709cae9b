// Compiles a regular expression to the table of a deterministic automaton. abi.h has its layout.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace tensorc {

llvm::Expected<std::vector<uint32_t>> buildAutomaton(StringRef pattern);

} // namespace tensorc
