// Holds shapes to the limits.
#pragma once

#include "compiler/Support/Limits.h"
#include "compiler/Support/Llvm.h"
#include "llvm/Support/Error.h"

namespace tensorc {

/// The elements of a tensor of a static shape. Fails for a negative size, and past the limits on
/// rank and bytes.
llvm::Expected<int64_t> countElements(ArrayRef<int64_t> shape, Type elementType,
                                      int64_t rankLimit = limits::rank);

} // namespace tensorc
