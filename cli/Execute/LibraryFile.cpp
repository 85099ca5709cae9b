#include "cli/Execute/LibraryFile.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ELFObjectFile.h"

#include <map>

using namespace tensorc;
using llvm::object::ELF64LEObjectFile;

namespace {
/// The library's memory as a loader would lay it out. What lies outside it reads as zeros.
class Image {
public:
  Image(const ELF64LEObjectFile &object, llvm::BumpPtrAllocator &storage);

  std::optional<uint64_t> findModel();
  tensorc_model readModel(uint64_t address);
  bool isDamaged() const { return hasStrayed; }

private:
  /// From `address` to the end of the file, if that is at least `size` bytes.
  const char *locate(uint64_t address, size_t size);
  template <typename T>
  T read(uint64_t address) {
    T value{};
    if (const char *bytes = locate(address, sizeof(T)))
      std::memcpy(&value, bytes, sizeof(T));
    return value;
  }
  uint64_t readPointer(uint64_t address) const {
    auto found = pointers.find(address);
    return found == pointers.end() ? 0 : found->second;
  }
  /// The file's buffer ends in a zero, so every string does.
  const char *readString(uint64_t pointerAddress) {
    const char *text = locate(readPointer(pointerAddress), 1);
    return text ? text : "";
  }
  const tensorc_port *readPort(uint64_t address);
  const tensorc_port *const *readPorts(uint64_t pointerAddress, size_t count);

  const ELF64LEObjectFile &object;
  llvm::BumpPtrAllocator &storage;
  /// The address of each pointer into the library, and what it points at.
  std::map<uint64_t, uint64_t> pointers;
  bool hasStrayed = false;
};
} // namespace

Image::Image(const ELF64LEObjectFile &object, llvm::BumpPtrAllocator &storage)
    : object(object), storage(storage) {
  const auto &file = object.getELFFile();
  for (const auto &section : llvm::cantFail(file.sections()))
    if (section.sh_type == llvm::ELF::SHT_RELA)
      if (auto relocations = llvm::expectedToOptional(file.relas(section)))
        for (const auto &relocation : *relocations)
          if (relocation.getType(/*isMips64EL=*/false) == file.getRelativeRelocationType())
            pointers[relocation.r_offset] = relocation.r_addend;
}

const char *Image::locate(uint64_t address, size_t size) {
  const uint8_t *start =
      llvm::expectedToOptional(object.getELFFile().toMappedAddr(address)).value_or(nullptr);
  if (start && std::cmp_greater_equal(object.getELFFile().end() - start, size))
    return reinterpret_cast<const char *>(start);
  hasStrayed = true;
  return nullptr;
}

/// Only code knows the model's address. But no other struct has a size and the ABI's version before
/// its first pointer.
std::optional<uint64_t> Image::findModel() {
  for (uint64_t pointer : llvm::make_first_range(pointers)) {
    uint64_t address = pointer - offsetof(tensorc_model, functions);
    auto candidate = read<tensorc_model>(address);
    hasStrayed = false;
    if (candidate.struct_size >= sizeof(tensorc_model) &&
        candidate.abi_version == TENSORC_ABI_VERSION &&
        pointers.contains(address + offsetof(tensorc_model, name)) &&
        pointers.contains(address + offsetof(tensorc_model, target)))
      return address;
  }
  return std::nullopt;
}

const tensorc_port *Image::readPort(uint64_t address) {
  auto *port = new (storage) tensorc_port(read<tensorc_port>(address));
  port->name = readString(address + offsetof(tensorc_port, name));
  port->rank = std::clamp(port->rank, 0, TENSORC_MAX_RANK);
  auto *axes = storage.Allocate<tensorc_axis>(port->rank);
  uint64_t axis = readPointer(address + offsetof(tensorc_port, axes));
  for (int32_t index = 0; index < port->rank; ++index, axis += sizeof(tensorc_axis)) {
    axes[index] = read<tensorc_axis>(axis);
    axes[index].name = readString(axis + offsetof(tensorc_axis, name));
  }
  port->axes = axes;
  return port;
}

const tensorc_port *const *Image::readPorts(uint64_t pointerAddress, size_t count) {
  if (count > pointers.size()) {
    hasStrayed = true;
    return nullptr;
  }
  auto *ports = storage.Allocate<const tensorc_port *>(count);
  for (size_t index = 0; index < count; ++index)
    ports[index] = readPort(readPointer(readPointer(pointerAddress) + index * sizeof(void *)));
  return ports;
}

tensorc_model Image::readModel(uint64_t address) {
  auto model = read<tensorc_model>(address);
  model.name = readString(address + offsetof(tensorc_model, name));
  model.inputs = readPorts(address + offsetof(tensorc_model, inputs), model.input_count);
  model.outputs = readPorts(address + offsetof(tensorc_model, outputs), model.output_count);
  model.states = readPorts(address + offsetof(tensorc_model, states), model.state_count);
  model.compiler_version = readString(address + offsetof(tensorc_model, compiler_version));
  model.target = readString(address + offsetof(tensorc_model, target));
  model.cpus = readString(address + offsetof(tensorc_model, cpus));
  model.flags = readString(address + offsetof(tensorc_model, flags));
  return model;
}

static Expected<tensorc_model> parseLibrary(llvm::MemoryBufferRef contents,
                                            llvm::BumpPtrAllocator &storage) {
  if (llvm::identify_magic(contents.getBuffer()) != llvm::file_magic::elf_shared_object)
    return makeError("this is not a shared library");
  auto object = llvm::object::ObjectFile::createELFObjectFile(contents);
  if (!object)
    return prefixError("the library is truncated or damaged", object.takeError());
  auto isEntry = [](const llvm::object::ELFSymbolRef &symbol) {
    return llvm::expectedToOptional(symbol.getName()) == TENSORC_ENTRY_NAME;
  };
  const auto *elf = dyn_cast<ELF64LEObjectFile>(object->get());
  if (!elf || llvm::none_of(elf->getDynamicSymbolIterators(), isEntry))
    return makeError("this library was not made by tensorc");
  Image image(*elf, storage);
  std::optional<uint64_t> address = image.findModel();
  if (!address)
    return makeError("{0}", tensorc_status_string(TENSORC_UNSUPPORTED_ABI));
  tensorc_model model = image.readModel(*address);
  if (image.isDamaged())
    return makeError("the library is damaged");
  return model;
}

Expected<LibraryFile> LibraryFile::read(StringRef path) {
  auto contents = readDataFile(path);
  if (!contents)
    return contents.takeError();
  LibraryFile library;
  library.contents = std::move(*contents);
  if (Error error = parseLibrary(*library.contents, library.storage).moveInto(library.model))
    return prefixError(path, std::move(error));
  return library;
}
