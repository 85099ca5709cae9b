// Mach-O, for macOS. A library has the ad hoc signature without which Apple's CPUs load nothing.

#include "llvm/Object/MachO.h"
#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Emit/Linker.h"
#include "compiler/Emit/Output.h"
#include "tensorc/tensorc.h"
#include "llvm/Support/Path.h"

LLD_HAS_DRIVER(macho)

using namespace tensorc;

namespace {
class MachOFormat : public ObjectFormat {
public:
  // A segment of their own keeps the weights from coming between the code and its data.
  MachOFormat()
      : ObjectFormat({"lib", ".dylib", llvm::file_magic::macho_dynamically_linked_shared_lib,
                      llvm::object::Archive::K_DARWIN, "__TENSORC,__weights"}) {}

  llvm::Error writeLibrary(Output &output, ArrayRef<Objects> code) const override;
  llvm::Expected<LibraryImage> readLibrary(llvm::MemoryBufferRef file) const override;
};
} // namespace

llvm::Error MachOFormat::writeLibrary(Output &output, ArrayRef<Objects> code) const {
  std::string name = llvm::sys::path::filename(output.options.path).str();
  std::string version = llvm::Triple(output.baseline.triple).getOSVersion().getAsString() + ".0";
  // Without chained fix-ups, the file holds each pointer as it is.
  Link link = {.driver = {lld::Darwin, &lld::macho::link},
               .arguments = {"ld64.lld", "-dylib", "-arch",
                             output.baseline.isArm() ? "arm64" : "x86_64", "-platform_version",
                             "macos", version, version, "-install_name", "@rpath/" + name,
                             "-headerpad_max_install_names", "-adhoc_codesign", "-dead_strip",
                             "-no_fixup_chains", "-segprot", "__TENSORC", "r", "r", "--threads=1"},
               .outputs = {{"-o", name}}};
  auto linked = link.run(output, output.compileDescriptor(), code);
  if (!linked)
    return linked.takeError();
  return output.files.add(output.options.path, linked->front()->getBuffer(), /*isExecutable=*/true);
}

llvm::Expected<LibraryImage> MachOFormat::readLibrary(llvm::MemoryBufferRef file) const {
  auto library = llvm::object::ObjectFile::createMachOObjectFile(file);
  if (!library)
    return library.takeError();
  LibraryImage image;
  for (const llvm::object::SymbolRef &symbol : (*library)->symbols())
    image.isMadeByTensorc |= llvm::expectedToOptional(symbol.getName()) == "_" TENSORC_ENTRY_NAME;
  if (llvm::Error error = image.addSections(**library))
    return error;
  return image;
}

const ObjectFormat &tensorc::getMachO() {
  static const MachOFormat format;
  return format;
}
