#include "compiler/Emit/Embedded.h"

using namespace tensorc;

struct EmbeddedFile {
  const char *name, *begin, *end;
};
extern "C" const EmbeddedFile tensorcEmbeddedFiles[];

llvm::MemoryBufferRef tensorc::getEmbeddedFile(const Twine &name) {
  std::string wanted = name.str();
  for (const EmbeddedFile *file = tensorcEmbeddedFiles; file->name; ++file)
    if (wanted == file->name)
      return llvm::MemoryBufferRef(StringRef(file->begin, file->end - file->begin), file->name);
  return {};
}
