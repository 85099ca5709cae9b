// Files that are written under a name that the user did not choose, and that may be the user's own.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/Support/Error.h"

namespace tensorc {

/// An error if anything is at `path` other than a file whose contents `isOurs` knows. `advice` says
/// how else to avoid it than by moving the file.
llvm::Error checkReplaceable(StringRef path, function_ref<bool(StringRef)> isOurs,
                             StringRef advice);

} // namespace tensorc
