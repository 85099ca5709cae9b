// Maps the files that a model is made of. No message names the file.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>
#include <memory>

namespace tensorc {

using MappedFile = std::shared_ptr<llvm::MemoryBuffer>;

class ModelFolder {
public:
  explicit ModelFolder(StringRef modelPath) : modelPath(modelPath) {}

  StringRef getModelPath() const { return modelPath; }
  llvm::Expected<MappedFile> mapModel();

  /// Maps a file that the model names by a relative `location`. A model is not trusted: the file
  /// must be in the model's folder, or, when both are symbolic links as in the Hugging Face cache,
  /// in the folder that the model's link leads to.
  llvm::Expected<MappedFile> map(StringRef location);

  /// The files that have been mapped, by their paths from the folder.
  const std::map<std::string, MappedFile> &getFiles() const { return files; }

private:
  llvm::Expected<std::string> resolve(StringRef relative) const;
  llvm::Expected<MappedFile> add(StringRef relative, StringRef real);

  std::string modelPath;
  std::map<std::string, MappedFile> files;
};

} // namespace tensorc
