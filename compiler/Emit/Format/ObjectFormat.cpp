#include "compiler/Emit/Format/ObjectFormat.h"

#include "llvm/Object/ObjectFile.h"

using namespace tensorc;

llvm::Error LibraryImage::addSections(const llvm::object::ObjectFile &library) {
  for (const llvm::object::SectionRef &section : library.sections())
    if (!section.isVirtual())
      if (llvm::Error error = section.getContents().moveInto(segments[section.getAddress()]))
        return error;
  return llvm::Error::success();
}
