// Maps the files that a model is made of.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>

namespace tensorc {

using MappedFile = std::shared_ptr<llvm::MemoryBuffer>;

/// An empty file and a Git LFS pointer are errors. The message does not name the file.
llvm::Expected<MappedFile> mapFile(StringRef path);

/// Maps a file that the model at `modelPath` names by a relative `location`. A model is not
/// trusted: the file must be in the model's folder, or, when both are symbolic links as in the
/// Hugging Face cache, in the folder that the model's link leads to.
llvm::Expected<MappedFile> mapFileBeside(StringRef modelPath, StringRef location);

} // namespace tensorc
