// PE and COFF, for Windows: NAME.dll, and NAME.lib, through which MSVC and MinGW link to it.

#include "llvm/Object/COFF.h"
#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Emit/Linker.h"
#include "compiler/Emit/Output.h"
#include "compiler/Emit/Parts.h"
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

  llvm::Error writeLibrary(Output &output, PendingCode &code) const override;
  llvm::Expected<LibraryImage> readLibrary(llvm::MemoryBufferRef file) const override;
};
} // namespace

static bool isOurImportLibrary(StringRef bytes) {
  return bytes.starts_with("!<arch>") && bytes.contains("__imp_" TENSORC_ENTRY_NAME);
}

/// An object of one section and one symbol. LLVM would hold several copies of its contents.
static void writeWeightsObject(const Output &output, StringRef sectionName, raw_ostream &os) {
  using namespace llvm::COFF;
  std::string name = output.interface.getWeightsSymbol() + '\0';
  struct {
    llvm::object::coff_file_header file;
    llvm::object::coff_section section;
    llvm::object::coff_symbol16 symbol;
    llvm::support::ulittle32_t stringTableBytes;
  } head = {};
  head.file.Machine = IMAGE_FILE_MACHINE_AMD64;
  head.file.NumberOfSections = 1;
  head.file.PointerToSymbolTable = sizeof head.file + sizeof head.section;
  head.file.NumberOfSymbols = 1;
  llvm::copy(sectionName, head.section.Name);
  head.section.PointerToRawData = sizeof head + name.size();
  head.section.SizeOfRawData = output.weights.getSize() + 1; // An empty section would be dropped.
  head.section.Characteristics =
      IMAGE_SCN_CNT_INITIALIZED_DATA | IMAGE_SCN_MEM_READ | IMAGE_SCN_ALIGN_64BYTES;
  head.symbol.Name.Offset.Offset = sizeof head.stringTableBytes;
  head.symbol.SectionNumber = 1;
  head.symbol.StorageClass = IMAGE_SYM_CLASS_EXTERNAL;
  head.stringTableBytes = sizeof head.stringTableBytes + name.size();
  os.write(reinterpret_cast<const char *>(&head), sizeof head) << name;
  output.weights.write(os);
  os << '\0';
}

llvm::Error CoffFormat::writeLibrary(Output &output, PendingCode &code) const {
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
  link.writeWeights = [&](raw_ostream &os) {
    writeWeightsObject(output, traits.weightsSection, os);
  };
  auto linked = link.run(output, output.compileDescriptor(output.interface.variants, [](auto &) {}),
                         code.take());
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
