// The folder of compiled libraries. The Python package's cache.py and claims.py keep theirs in the
// same one, by the same rules: KEY.so appears by renaming, and its writer holds KEY.lock while it
// works in KEY.*.tmp.
#pragma once

#include "provider/Library.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace tensorc::provider {

/// The library under `key`, which is 64 hexadecimal digits. If there is none, `write` must make it
/// at the path that it is given, and may leave other files beside it.
Library fetchCached(const std::string &key,
                    llvm::function_ref<void(const std::filesystem::path &)> write);

} // namespace tensorc::provider
