#include "cli/Data/ArrayFile.h"

#include "cli/Data/Archive.h"
#include "cli/Data/Npy.h"
#include "cli/Files.h"
#include "compiler/Emit/Emit.h"
#include "frontends/Onnx/TensorFile.h"
#include "mlir/IR/Diagnostics.h"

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

static Expected<Array> readTensorProto(StringRef path) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  std::string cause;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &error) { cause = error.str(); });
  FailureOr<TensorFile> tensor = readTensorFile(path, context);
  if (failed(tensor))
    return makeError("{0}",
                     StringRef(cause).starts_with(path) ? cause : (path + ": " + cause).str());
  std::optional<int32_t> type = getAbiType(tensor->elementType);
  if (!type)
    return makeError("{0}: the element type {1} is not supported", path, tensor->elementType);
  if (Error error = getByteCount(*type, tensor->shape).takeError())
    return prefixError(path, std::move(error));
  return Array{.name = std::move(tensor->name),
               .type = *type,
               .shape = std::move(tensor->shape),
               .bytes = std::move(tensor->bytes)};
}

static Expected<std::vector<Array>> toList(Expected<Array> array) {
  if (!array)
    return array.takeError();
  std::vector<Array> arrays;
  arrays.push_back(std::move(*array));
  return arrays;
}

Expected<std::vector<Array>> tensorc::readArrays(StringRef path) {
  auto file = readDataFile(path);
  if (!file)
    return file.takeError();
  // The contents decide: `numpy.savez` and `numpy.save` add their own ending only when given none.
  StringRef contents = (*file)->getBuffer();
  bool isZip = contents.starts_with("PK\3\4") || contents.starts_with("PK\5\6");
  bool isNpy = contents.starts_with("\x93NUMPY");
  if (!isZip && !isNpy && hasEnding(path, ".pb"))
    return toList(readTensorProto(path));
  if (!isZip && !isNpy)
    return makeError("{0}: the contents are not those of a .npy or .npz file{1}", path,
                     isArrayFileName(path) ? "" : ", and the name does not end in .pb");
  Expected<std::vector<Array>> arrays = isZip ? parseNpz(contents) : toList(parseNpy(contents));
  if (!arrays)
    return prefixError(path, arrays.takeError());
  return arrays;
}
