// Mach-O, for macOS. A library has the ad hoc signature without which Apple's CPUs load nothing.

#include "llvm/Object/MachO.h"
#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Emit/Linker.h"
#include "compiler/Emit/Output.h"
#include "compiler/Emit/Parts.h"
#include "tensorc/tensorc.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/GlobalVariable.h"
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

  llvm::Error writeLibrary(Output &output, PendingCode &code) const override;
  llvm::Expected<LibraryImage> readLibrary(llvm::MemoryBufferRef file) const override;
};
} // namespace

llvm::Error MachOFormat::writeLibrary(Output &output, PendingCode &code) const {
  std::string name = llvm::sys::path::filename(output.options.path).str();
  std::string version = llvm::Triple(output.baseline.triple).getOSVersion().getAsString() + ".0";
  // Without chained fix-ups, the file holds each pointer as it is.
  Link link = {.driver = {lld::Darwin, &lld::macho::link},
               .arguments = {"ld64.lld", "-dylib", "-arch",
                             output.baseline.isArm() ? "arm64" : "x86_64", "-platform_version",
                             "macos", version, version, "-install_name", "@rpath/" + name,
                             "-headerpad_max_install_names", "-adhoc_codesign", "-dead_strip",
                             "-no_fixup_chains", "--threads=1"},
               .outputs = {{"-o", name}}};
  auto [segment, section] = traits.weightsSection.split(',');
  llvm::append_values(link.arguments, "-segprot", segment.str(), "r", "r", "-sectalign",
                      segment.str(), section.str(), llvm::utohexstr(WeightSection::alignment),
                      "-sectcreate", segment.str(), section.str());
  link.writeWeights = [&](raw_ostream &os) {
    output.weights.write(os);
    os << '\0'; // An empty section would be dropped.
  };
  // The linker defines this symbol. Its first byte keeps LLVM from putting `_` before it.
  auto place = [&](llvm::GlobalVariable &weights) {
    weights.setName("\1section$start$" + segment + "$" + section);
  };
  auto linked =
      link.run(output, output.compileDescriptor(output.interface.variants, place), code.take());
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
