#include "cli/Data/ArrayFile.h"

#include "cli/Data/Archive.h"
#include "cli/Data/Npy.h"
#include "cli/Files.h"
#include "compiler/Emit/Emit.h"
#include "frontends/Onnx/TensorFile.h"

using namespace tensorc;

bool tensorc::isArrayFileName(StringRef path) {
  return hasEnding(path, ".npy") || hasEnding(path, ".npz") || hasEnding(path, ".pb");
}

Expected<std::vector<Array>> tensorc::parseNpz(StringRef contents) {
  std::vector<Array> arrays;
  auto addMember = [&](StringRef name, MemberReader read) -> Error {
    if (!hasEnding(name, ".npy") || name.starts_with("__MACOSX/"))
      return Error::success();
    std::string member;
    if (Error error = read([&](StringRef piece) { member += piece; }))
      return error;
    Expected<Array> array = parseNpy(member);
    if (!array)
      return prefixError(name, array.takeError());
    array->name = name.drop_back(4);
    arrays.push_back(std::move(*array));
    return Error::success();
  };
  if (Error error = forEachMember(contents, addMember))
    return error;
  return arrays;
}

static Expected<Array> toArray(TensorFile &value) {
  using Kind = TensorFile::Kind;
  Array array{.type = TENSORC_NONE};
  if (value.kind == Kind::Tensor) {
    // The values of a map without entries have no type.
    array = {.type = value.elementType ? getAbiType(value.elementType).value_or(0) : TENSORC_F32,
             .isUntyped = !value.elementType,
             .shape = std::move(value.shape),
             .bytes = std::move(value.bytes),
             .strings = std::move(value.strings)};
    if (Error error = getByteCount(array.type, array.shape).takeError())
      return error;
  } else if (value.kind != Kind::Optional) {
    std::vector<Array> items;
    for (TensorFile &item : value.items)
      if (Error error = toArray(item).moveInto(items.emplace_back()))
        return error;
    array =
        Array::ofItems(value.kind == Kind::Map ? TENSORC_MAP : TENSORC_SEQUENCE, std::move(items));
  }
  array.name = value.name;
  return array;
}

static Expected<Array> readProto(StringRef path, uint32_t form) {
  using Kind = TensorFile::Kind;
  MLIRContext context(MLIRContext::Threading::DISABLED);
  Kind kind = form & TENSORC_FORM_OPTIONAL   ? Kind::Optional
              : form & TENSORC_FORM_SEQUENCE ? Kind::Sequence
              : form & TENSORC_FORM_MAP      ? Kind::Map
                                             : Kind::Tensor;
  Expected<TensorFile> value = readTensorFile(path, kind, context);
  Expected<Array> array = value ? toArray(*value) : value.takeError();
  if (!array)
    return prefixError(path, array.takeError());
  return array;
}

static Expected<Array> gatherItems(std::vector<Array> arrays, uint32_t form) {
  if (!(form & TENSORC_FORM_MAP))
    return Array::ofItems(TENSORC_SEQUENCE, std::move(arrays));
  llvm::sort(arrays, [](const Array &a, const Array &b) { return a.name < b.name; });
  if ((form & TENSORC_FORM_SEQUENCE) || arrays.size() != 2 || arrays[0].name != "keys" ||
      arrays[1].name != "values")
    return makeError("a map needs a .pb file, or a .npz with the arrays 'keys' and 'values'");
  return Array::ofItems(TENSORC_MAP, std::move(arrays));
}

static Expected<std::vector<Array>> toList(Expected<Array> array) {
  if (!array)
    return array.takeError();
  std::vector<Array> arrays;
  arrays.push_back(std::move(*array));
  return arrays;
}

Expected<std::vector<Array>> tensorc::readArrays(StringRef path, const tensorc_port *port) {
  uint32_t form = port ? tensorc_port_form(port).flags : 0;
  auto file = readDataFile(path);
  if (!file)
    return file.takeError();
  // The contents decide: `numpy.savez` and `numpy.save` add their own ending only when given none.
  StringRef contents = (*file)->getBuffer();
  bool isZip = contents.starts_with("PK\3\4") || contents.starts_with("PK\5\6");
  bool isNpy = contents.starts_with("\x93NUMPY");
  if (!isZip && !isNpy && hasEnding(path, ".pb"))
    return toList(readProto(path, form));
  if (!isZip && !isNpy)
    return makeError("{0}: the contents are not those of a .npy or .npz file{1}", path,
                     isArrayFileName(path) ? "" : ", and the name does not end in .pb");
  Expected<std::vector<Array>> arrays = isZip ? parseNpz(contents) : toList(parseNpy(contents));
  if (arrays && (form & (TENSORC_FORM_SEQUENCE | TENSORC_FORM_MAP)))
    arrays = toList(gatherItems(std::move(*arrays), form));
  if (!arrays)
    return prefixError(path, arrays.takeError());
  return arrays;
}
