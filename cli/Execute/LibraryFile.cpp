#include "cli/Execute/LibraryFile.h"

#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Emit/Platform.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Triple.h"

using namespace tensorc;

namespace {
/// Reads the fields of a struct in turn, as the library's platform lays them out. What lies outside
/// the library reads as zeros.
class Fields {
public:
  Fields(const LibraryImage &image, uint64_t address, bool &hasStrayed)
      : image(image), address(address), hasStrayed(hasStrayed) {}

  uint64_t getAddress() const { return address; }
  int32_t takeInt32() { return static_cast<int32_t>(take(4)); }
  int64_t takeInt64() { return static_cast<int64_t>(take(8)); }
  size_t takeSize() { return take(image.pointerBytes); }
  /// The fields that a pointer leads to.
  Fields follow() {
    uint64_t value = takeSize();
    auto found = image.pointers.find(address - image.pointerBytes);
    return {image, found == image.pointers.end() ? value : found->second, hasStrayed};
  }
  const char *takeString() {
    StringRef text = follow().getRest();
    hasStrayed |= !text.contains('\0');
    return hasStrayed ? "" : text.data(); // NOLINT(bugprone-suspicious-stringview-data-usage)
  }

private:
  /// To the end of the segment.
  StringRef getRest() const {
    auto next = image.segments.upper_bound(address);
    if (address == 0 || next == image.segments.begin())
      return "";
    auto [start, bytes] = *std::prev(next);
    return bytes.substr(address - start);
  }

  uint64_t take(size_t bytes) {
    address = llvm::alignTo(address, bytes);
    StringRef found = getRest().take_front(bytes);
    address += bytes;
    hasStrayed |= found.size() < bytes;
    uint64_t value = 0;
    llvm::copy(found, reinterpret_cast<char *>(&value));
    return value;
  }

  const LibraryImage &image;
  uint64_t address;
  bool &hasStrayed;
};

class ModelReader {
public:
  ModelReader(const LibraryImage &image, llvm::BumpPtrAllocator &storage)
      : image(image), storage(storage) {}

  Expected<tensorc_model> find();

private:
  /// None if what lies there does not start as a model does.
  std::optional<tensorc_model> readModel(Fields fields);
  const tensorc_port *const *readPorts(Fields pointers, size_t count);
  const tensorc_port *readPort(Fields fields);

  const LibraryImage &image;
  llvm::BumpPtrAllocator &storage;
  bool hasStrayed = false;
};
} // namespace

const tensorc_port *ModelReader::readPort(Fields fields) {
  auto *port = new (storage) tensorc_port{sizeof(tensorc_port)};
  uint64_t end = fields.getAddress();
  end += fields.takeSize();
  port->name = fields.takeString();
  port->type = fields.takeInt32();
  port->rank = std::clamp(fields.takeInt32(), 0, TENSORC_MAX_RANK);
  auto *axes = storage.Allocate<tensorc_axis>(port->rank);
  Fields list = fields.follow();
  for (int32_t index = 0; index < port->rank; ++index)
    axes[index] = {list.takeInt64(), list.takeInt64(), list.takeInt64(), list.takeString()};
  port->axes = axes;
  if (fields.getAddress() < end)
    port->form = {static_cast<uint32_t>(fields.takeInt32()), fields.takeInt32(),
                  fields.takeInt32()};
  return port;
}

const tensorc_port *const *ModelReader::readPorts(Fields pointers, size_t count) {
  SmallVector<const tensorc_port *> ports;
  while (ports.size() < count && !hasStrayed)
    ports.push_back(readPort(pointers.follow()));
  return ArrayRef(ports).copy(storage).data();
}

std::optional<tensorc_model> ModelReader::readModel(Fields fields) {
  constexpr size_t leastFields = 15, mostBytes = 1024;
  tensorc_model model = {sizeof(tensorc_model), TENSORC_ABI_VERSION};
  uint64_t start = fields.getAddress();
  size_t bytes = fields.takeSize();
  if (bytes < leastFields * image.pointerBytes || bytes > mostBytes ||
      fields.takeInt64() != TENSORC_ABI_VERSION)
    return std::nullopt;
  fields.follow().takeSize();
  model.name = fields.takeString();
  if (hasStrayed)
    return std::nullopt;
  auto readList = [&](size_t &count) {
    count = fields.takeSize();
    return readPorts(fields.follow(), count);
  };
  model.input_count = fields.takeSize();
  Fields inputs = fields.follow();
  model.outputs = readList(model.output_count);
  model.states = readList(model.state_count);
  for (const char **text : {&model.compiler_version, &model.target, &model.cpus, &model.flags})
    *text = fields.takeString();
  model.weight_bytes = fields.takeInt64();
  if (fields.getAddress() < start + bytes)
    model.default_count = fields.takeSize();
  hasStrayed |= model.default_count > SIZE_MAX - model.input_count;
  model.inputs = readPorts(inputs, model.input_count + model.default_count);
  return model;
}

/// Only code knows the model's address, so it is told by its fields. A table of numbers may start
/// as it does, but does not go on to a version and a triple. Every format puts the weights last.
Expected<tensorc_model> ModelReader::find() {
  bool hasStart = false;
  for (auto [start, bytes] : image.segments) {
    for (uint64_t offset = -start % 8; offset < bytes.size(); offset += 8) {
      hasStrayed = false;
      std::optional<tensorc_model> model = readModel({image, start + offset, hasStrayed});
      if (model && !hasStrayed && llvm::isDigit(*model->compiler_version) &&
          llvm::Triple(model->target).getArch() != llvm::Triple::UnknownArch)
        return *model;
      hasStart |= model.has_value();
    }
  }
  if (hasStart)
    return makeError("the library is damaged");
  return makeError("{0}", tensorc_status_string(TENSORC_UNSUPPORTED_ABI));
}

static Expected<tensorc_model> parseLibrary(llvm::MemoryBufferRef contents,
                                            llvm::BumpPtrAllocator &storage) {
  for (const Platform *platform : Platform::getAll()) {
    if (llvm::identify_magic(contents.getBuffer()) != platform->format.traits.libraryMagic)
      continue;
    Expected<LibraryImage> image = platform->format.readLibrary(contents);
    if (!image)
      return prefixError("the library is truncated or damaged", image.takeError());
    if (!image->isMadeByTensorc)
      return makeError("this library was not made by tensorc");
    return ModelReader(*image, storage).find();
  }
  return makeError("this is not a shared library");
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
