// Joins generated code with the embedded runtime, with no tool from the system.
#pragma once

#include "compiler/Target/Target.h"
#include "llvm/Support/Error.h"

#include <memory>

namespace llvm {
class Module;
} // namespace llvm

namespace tensorc {

/// The linker rejected code of ours. Any other error from this file is the file system's.
struct LinkError : llvm::ErrorInfo<LinkError, llvm::StringError> {
  using ErrorInfo::ErrorInfo;
  static inline char ID;
};

/// Runs LLD on the objects, the runtime and the stubs of the C library, and returns the library's
/// bytes. Its files go in the system's temporary folder, or failing that in `fallbackDirectory`.
llvm::Expected<std::string> linkSharedLibrary(ArrayRef<std::string> objects, const Target &target,
                                              StringRef fallbackDirectory);

/// Adds `parts` and the runtime's bitcode to `module`, and makes all but `entry` local, so that the
/// result links with any other model.
void linkIntoOneModule(llvm::Module &module, MutableArrayRef<std::unique_ptr<llvm::Module>> parts,
                       StringRef entry);

} // namespace tensorc
