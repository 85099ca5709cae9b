// The files that runtime/CMakeLists.txt builds into the compiler.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/Support/MemoryBufferRef.h"
#include "llvm/TargetParser/Triple.h"

namespace tensorc {

/// Empty if this build has no such file.
llvm::MemoryBufferRef getEmbeddedFile(const Twine &name);

/// A file that exists once for each architecture, whatever the system.
inline llvm::MemoryBufferRef getEmbeddedFile(const llvm::Triple &triple, StringRef name) {
  return getEmbeddedFile(llvm::Triple::getArchTypeName(triple.getArch()) + "/" + name);
}

} // namespace tensorc
