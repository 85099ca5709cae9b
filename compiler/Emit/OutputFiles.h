// Files that appear whole and together, or not at all.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/Support/Error.h"

#include <csignal>
#include <vector>

namespace tensorc {

/// Each file is written under a temporary name beside its path. Whatever has not been committed is
/// removed on destruction, or if a signal ends the process.
class OutputFiles {
public:
  using Writer = function_ref<llvm::Error(llvm::raw_fd_ostream &)>;

  OutputFiles();
  OutputFiles(const OutputFiles &) = delete;
  OutputFiles &operator=(const OutputFiles &) = delete;
  ~OutputFiles();

  /// A stream is written at once, and not replaced.
  llvm::Error add(StringRef path, Writer write, bool isExecutable = false);
  llvm::Error add(StringRef path, StringRef contents, bool isExecutable = false);

  /// Where the file that was added last can be read until it is committed.
  StringRef getLastTemporaryPath() const { return files.back().temporary; }

  /// Renames the files, in the order in which they were added.
  llvm::Error commit();

  /// Whether `path` is `-` for standard output, a device or a pipe.
  static bool isStream(StringRef path);

private:
  struct File {
    std::string path, temporary;
  };
  std::vector<File> files;
  sigset_t originalSignals;
};

} // namespace tensorc
