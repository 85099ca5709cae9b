// PE and COFF, for Windows: NAME.dll, and NAME.lib, through which MSVC and MinGW link to it.

#include "llvm/Object/COFF.h"
#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Emit/Linker.h"
#include "compiler/Emit/Output.h"
#include "tensorc/tensorc.h"
#include "llvm/Support/Path.h"

LLD_HAS_DRIVER(coff)

using namespace tensorc;

namespace {
class CoffFormat : public ObjectFormat {
public:
  CoffFormat()
      : ObjectFormat({"", ".dll", llvm::file_magic::pecoff_executable,
                      llvm::object::Archive::K_COFF, ".weights"}) {}

  llvm::Error writeLibrary(Output &output, ArrayRef<Objects> code) const override;
  llvm::Expected<LibraryImage> readLibrary(llvm::MemoryBufferRef file) const override;
};
} // namespace

static bool isOurImportLibrary(StringRef bytes) {
  return bytes.starts_with("!<arch>") && bytes.contains("__imp_" TENSORC_ENTRY_NAME);
}

llvm::Error CoffFormat::writeLibrary(Output &output, ArrayRef<Objects> code) const {
  // The import library holds the DLL's name.
  std::string name = llvm::sys::path::filename(output.options.path).str();
  Link link = {.driver = {lld::WinLink, &lld::coff::link},
               .arguments = {"lld-link", "-dll", "-noentry", "-nodefaultlib", "-machine:x64",
                             "-lldignoreenv", "-brepro", "-opt:ref", "-threads:1",
                             // MinGW's probe of a large stack frame does what that of Windows does.
                             "-alternatename:___chkstk_ms=__chkstk", "-include:__chkstk",
                             "-export:" TENSORC_ENTRY_NAME,
                             "-export:" + output.interface.getEntrySymbol()},
               .outputs = {{"-out:", name}, {"-implib:", name + ".lib"}}};
  auto linked = link.run(output, output.compileDescriptor(), code);
  if (!linked)
    return linked.takeError();
  if (llvm::Error error = output.files.add(output.options.path, linked->front()->getBuffer(),
                                           /*isExecutable=*/true))
    return error;
  return output.addCompanion(".lib", linked->back()->getBuffer(), isOurImportLibrary);
}

llvm::Expected<LibraryImage> CoffFormat::readLibrary(llvm::MemoryBufferRef file) const {
  auto library = llvm::object::COFFObjectFile::create(file);
  if (!library)
    return library.takeError();
  LibraryImage image;
  for (const llvm::object::ExportDirectoryEntryRef &entry : (*library)->export_directories()) {
    StringRef name;
    if (llvm::Error error = entry.getSymbolName(name))
      return error;
    image.isMadeByTensorc |= name == TENSORC_ENTRY_NAME;
  }
  if (llvm::Error error = image.addSections(**library))
    return error;
  return image;
}

const ObjectFormat &tensorc::getCoff() {
  static const CoffFormat format;
  return format;
}
