// ELF, for Linux and Android. The weights never pass through LLVM or the linker: those see a
// placeholder section, and the bytes go from their blobs straight into the output file.

#include "llvm/Object/ELF.h"
#include "compiler/Emit/Embedded.h"
#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Emit/Linker.h"
#include "compiler/Emit/Output.h"
#include "compiler/Emit/Parts.h"
#include "tensorc/tensorc.h"
#include "llvm/IR/Module.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/Path.h"

LLD_HAS_DRIVER(elf)

using namespace tensorc;
using Elf = llvm::object::ELF64LE;

static constexpr StringLiteral sectionName = ".lrodata";
static constexpr uint64_t placeholderBytes = WeightSection::alignment;
static constexpr uint64_t hugePageBytes = 2 << 20;

namespace {
class ElfFormat : public ObjectFormat {
public:
  explicit ElfFormat(bool isAndroid)
      : ObjectFormat({"lib", ".so", llvm::file_magic::elf_shared_object,
                      llvm::object::Archive::K_GNU, sectionName}),
        isAndroid(isAndroid) {}

  llvm::Error writeLibrary(Output &output, PendingCode &code) const override;
  llvm::Expected<LibraryImage> readLibrary(llvm::MemoryBufferRef file) const override;
  std::string printWeightsSection(const Output &output, StringRef file) const override;
  llvm::Error writeObject(const Output &output, StringRef elf, raw_ostream &os) const override;

private:
  bool isAndroid;
};
} // namespace

static std::string printSection(const Output &output, StringRef file, uint64_t alignment) {
  std::string text;
  llvm::raw_string_ostream os(text);
  // The flag `l` has x86-64 linkers place the section where its size troubles no relocation.
  os << llvm::formatv(".section {0},\"{1}\",%progbits\n.balign {2}\n{3}:\n", sectionName,
                      output.baseline.isArm() ? "a" : "al", alignment,
                      output.interface.getWeightsSymbol());
  if (!file.empty()) {
    os << ".incbin \"";
    os.write_escaped(file) << "\"\n";
  }
  os << ".zero " << placeholderBytes << "\n.text\n";
  return text;
}

std::string ElfFormat::printWeightsSection(const Output &output, StringRef file) const {
  return printSection(output, file, WeightSection::alignment);
}

/// Writes an object or a shared library with room for the weights, which `fill` takes up.
static llvm::Error writeAround(const WeightSection &weights, StringRef elf, raw_ostream &os,
                               function_ref<void()> fill) {
  // The copy's headers are edited in place.
  SmallVector<char, 0> image(elf.begin(), elf.end());
  auto file = llvm::cantFail(llvm::object::ELF64LEFile::create({image.data(), image.size()}));
  auto sections = llvm::cantFail(file.sections());
  auto segments = llvm::cantFail(file.program_headers());
  const Elf::Shdr *placeholder = llvm::find_if(sections, [&](const Elf::Shdr &section) {
    return llvm::cantFail(file.getSectionName(section)) == sectionName;
  });
  if (placeholder == sections.end())
    return llvm::createStringError("internal error: the weights' section is missing");
  const uint64_t offset = placeholder->sh_offset;
  const uint64_t address = placeholder->sh_addr;

  // The kernel can map huge pages of a file only where offsets and addresses agree.
  uint64_t padding = weights.getSize() >= hugePageBytes && address > offset ? address - offset : 0;
  uint64_t growth = padding + weights.getSize();

  for (const Elf::Phdr &entry : segments) {
    auto &segment = const_cast<Elf::Phdr &>(entry);
    if (segment.p_type != llvm::ELF::PT_LOAD || segment.p_vaddr + segment.p_memsz <= address)
      continue;
    if (segment.p_vaddr != address || segment.p_memsz != placeholderBytes)
      return llvm::createStringError("internal error: the weights are not the last segment");
    segment.p_offset += padding;
    segment.p_filesz += weights.getSize();
    segment.p_memsz += weights.getSize();
  }
  for (const Elf::Shdr &entry : sections) {
    auto &section = const_cast<Elf::Shdr &>(entry);
    if (&entry == placeholder) {
      section.sh_offset += padding;
      section.sh_size += weights.getSize();
    } else if (section.sh_offset > offset) {
      section.sh_offset += growth;
    }
  }
  const_cast<Elf::Ehdr &>(file.getHeader()).e_shoff += growth;

  // The placeholder stays, after the weights, so that what follows keeps its alignment.
  os.write(image.data(), offset).write_zeros(padding);
  fill();
  os.write(image.data() + offset, image.size() - offset);
  return llvm::Error::success();
}

llvm::Error ElfFormat::writeObject(const Output &output, StringRef elf, raw_ostream &os) const {
  return writeAround(output.weights, elf, os, [&] { output.weights.write(os); });
}

llvm::Error ElfFormat::writeLibrary(Output &output, PendingCode &code) const {
  // With no soname, the bytes do not depend on the output's path and the file can be renamed.
  Link link = {.driver = {lld::Gnu, &lld::elf::link},
               .arguments = {"ld.lld", "-shared", "-zdefs", "-znow", "-znoexecstack", "--as-needed",
                             "--gc-sections", "--eh-frame-hdr", "--hash-style=gnu", "--threads=1",
                             "--no-mmap-output-file"},
               .inputs = {{"model.lds", getEmbeddedFile("model.lds").getBuffer()}},
               .outputs = {{"--output=", "model.so"}}};
  // Android's loader asks for one, and some of its devices have pages of 16 KB.
  if (isAndroid)
    llvm::append_values(link.arguments, "-zmax-page-size=16384",
                        "--soname=" + llvm::sys::path::filename(output.options.path).str());

  // Large weights take long to write, so that is done while the code is compiled. They start on a
  // huge page, which is the second unless the code outgrows the first.
  const WeightSection &weights = output.weights;
  bool isLarge = weights.getSize() >= 32 * hugePageBytes;
  auto place = [&](llvm::GlobalVariable &start) {
    start.getParent()->setModuleInlineAsm(
        printSection(output, "", isLarge ? hugePageBytes : WeightSection::alignment));
  };
  auto write = [&](llvm::raw_fd_ostream &os) -> llvm::Error {
    bool isAhead = isLarge && !OutputFiles::isStream(output.options.path);
    if (isAhead) {
      os.seek(hugePageBytes);
      weights.write(os);
      os.seek(0);
    }
    std::string descriptor = output.compileDescriptor(output.interface.variants, place);
    auto linked = link.run(output, descriptor, code.take());
    if (!linked)
      return linked.takeError();
    return writeAround(weights, linked->front()->getBuffer(), os, [&] {
      if (isAhead && os.tell() == hugePageBytes)
        os.seek(hugePageBytes + weights.getSize());
      else
        weights.write(os);
    });
  };
  return output.files.add(output.options.path, write, /*isExecutable=*/true);
}

llvm::Expected<LibraryImage> ElfFormat::readLibrary(llvm::MemoryBufferRef file) const {
  auto object = llvm::object::ObjectFile::createELFObjectFile(file);
  if (!object)
    return object.takeError();
  LibraryImage image;
  const auto *library = dyn_cast<llvm::object::ELF64LEObjectFile>(object->get());
  if (!library)
    return image;
  for (const llvm::object::ELFSymbolRef &symbol : library->getDynamicSymbolIterators())
    image.isMadeByTensorc |= llvm::expectedToOptional(symbol.getName()) == TENSORC_ENTRY_NAME;

  const auto &elf = library->getELFFile();
  auto segments = elf.program_headers();
  if (!segments)
    return segments.takeError();
  for (const Elf::Phdr &segment : *segments)
    if (segment.p_type == llvm::ELF::PT_LOAD)
      image.segments[segment.p_vaddr] = file.getBuffer().substr(segment.p_offset, segment.p_filesz);
  for (const Elf::Shdr &section : llvm::cantFail(elf.sections()))
    if (section.sh_type == llvm::ELF::SHT_RELA)
      if (auto relocations = llvm::expectedToOptional(elf.relas(section)))
        for (const Elf::Rela &relocation : *relocations)
          if (relocation.getType(/*isMips64EL=*/false) == elf.getRelativeRelocationType())
            image.pointers[relocation.r_offset] = relocation.r_addend;
  return image;
}

const ObjectFormat &tensorc::getElf() {
  static const ElfFormat format(/*isAndroid=*/false);
  return format;
}

const ObjectFormat &tensorc::getAndroidElf() {
  static const ElfFormat format(/*isAndroid=*/true);
  return format;
}
