// Reads a compiled library's description from its file, so that it may be for any machine.
#pragma once

#include "cli/Files.h"
#include "tensorc/tensorc.h"
#include "llvm/Support/Allocator.h"

namespace tensorc {

class LibraryFile {
public:
  /// Fails unless the file is a whole shared library that tensorc made. No code of it runs.
  static Expected<LibraryFile> read(StringRef path);

  /// It has no `functions`, and lives as long as this object.
  const tensorc_model &getModel() const { return model; }

private:
  std::unique_ptr<llvm::MemoryBuffer> contents;
  llvm::BumpPtrAllocator storage;
  tensorc_model model{};
};

} // namespace tensorc
