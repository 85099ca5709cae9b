#include "frontends/Builder/Model/ModelFolder.h"

#include "frontends/Builder/Model/FileContents.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace tensorc;
using llvm::createStringError;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

llvm::Expected<MappedFile> ModelFolder::add(StringRef relative, StringRef real) {
  auto buffer =
      llvm::MemoryBuffer::getFile(real, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!buffer)
    return createStringError("cannot read the file: " + buffer.getError().message());
  if (llvm::Error error = requireData((*buffer)->getBuffer()))
    return error;
  return files[relative.str()] = std::move(*buffer);
}

llvm::Expected<MappedFile> ModelFolder::mapModel() {
  return add(path::filename(modelPath), modelPath);
}

static bool isInside(StringRef file, StringRef folder) {
  SmallString<256> real;
  if (fs::real_path(folder.empty() ? "." : folder, real))
    return false;
  return std::mismatch(path::begin(real), path::end(real), path::begin(file), path::end(file))
             .first == path::end(real);
}

llvm::Expected<std::string> ModelFolder::resolve(StringRef relative) const {
  constexpr StringLiteral escapes = "the file is outside the model's folder";
  if (path::is_absolute(relative) || *path::begin(relative) == "..")
    return createStringError(escapes);

  StringRef folder = path::parent_path(modelPath);
  SmallString<256> realModel;
  if (std::error_code error = fs::real_path(modelPath, realModel))
    return createStringError("cannot find the model's folder: " + error.message());
  StringRef realFolder = path::parent_path(realModel);
  std::error_code error;
  for (StringRef base : {folder, realFolder}) {
    SmallString<256> named(base);
    path::append(named, relative);
    SmallString<256> real;
    if ((error = fs::real_path(named, real)))
      continue;
    if (!isInside(real, folder) && !isInside(real, realFolder))
      return createStringError(escapes);
    if (!fs::is_regular_file(real))
      return createStringError("this is not a regular file");
    return std::string(real);
  }
  return createStringError("cannot read the file: " + error.message());
}

llvm::Expected<MappedFile> ModelFolder::map(StringRef location) {
  SmallString<256> relative(location);
  path::remove_dots(relative, /*remove_dot_dot=*/true);
  if (relative.empty() || location.contains('\0'))
    return createStringError("this is not a file name");
  if (auto known = files.find(std::string(relative)); known != files.end())
    return known->second;
  llvm::Expected<std::string> real = resolve(relative);
  if (!real)
    return real.takeError();
  return add(relative, *real);
}
