// Reading and writing whole files, with errors that name them.
#pragma once

#include "cli/Console.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/MemoryBuffer.h"

namespace tensorc {

Expected<std::unique_ptr<llvm::MemoryBuffer>> readFile(const Twine &path);

/// As `readFile`, but an empty file or a Git LFS pointer is an error.
Expected<std::unique_ptr<llvm::MemoryBuffer>> readDataFile(const Twine &path);

/// The text of a file, as `decodeText` gives it.
Expected<std::string> readTextFile(const Twine &path);

/// Makes the folders above `path` that are missing.
Error createParentFolder(StringRef path);

/// The file appears whole or not at all. Missing folders are made, and `-` is standard output.
Error writeFile(const Twine &path, function_ref<void(raw_ostream &)> write);
Error writeFileOrFail(const Twine &path, function_ref<Error(raw_ostream &)> write);

/// Whether `path` ends in `ending`, in any letter case.
bool hasEnding(StringRef path, StringRef ending);

/// `name` with whatever is unsafe in a file's name replaced by `_`.
std::string toFileName(StringRef name);

/// Gives names as `toFileName` does, but never one twice: a repeat gets `_2`, `_3` and so on.
class FileNames {
public:
  std::string add(StringRef name);

private:
  llvm::StringSet<> taken;
};

/// A new folder, removed with its contents when this object dies.
class TemporaryFolder {
public:
  static Expected<TemporaryFolder> create();
  TemporaryFolder(TemporaryFolder &&other) noexcept : path(std::exchange(other.path, {})) {}
  ~TemporaryFolder();

  const std::string &getPath() const { return path; }

private:
  explicit TemporaryFolder(StringRef path) : path(path) {}
  std::string path;
};

} // namespace tensorc
