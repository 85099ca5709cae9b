#include "frontends/Builder/DataFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace tensorc;
using llvm::createStringError;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

llvm::Expected<MappedFile> tensorc::mapFile(StringRef path) {
  auto buffer =
      llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!buffer)
    return createStringError("cannot read the file: " + buffer.getError().message());
  StringRef content = (*buffer)->getBuffer();
  if (content.empty())
    return createStringError("the file is empty");
  if (content.starts_with("version https://git-lfs"))
    return createStringError(
        "the file is a Git LFS pointer; run `git lfs pull` to get its content");
  return std::move(*buffer);
}

static bool isInside(StringRef file, StringRef folder) {
  SmallString<256> real;
  if (fs::real_path(folder.empty() ? "." : folder, real))
    return false;
  return std::mismatch(path::begin(real), path::end(real), path::begin(file), path::end(file))
             .first == path::end(real);
}

llvm::Expected<MappedFile> tensorc::mapFileBeside(StringRef modelPath, StringRef location) {
  constexpr StringLiteral escapes = "the file is outside the model's folder";
  SmallString<256> relative(location);
  path::remove_dots(relative, /*remove_dot_dot=*/true);
  if (relative.empty() || location.contains('\0'))
    return createStringError("this is not a file name");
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
    return mapFile(real);
  }
  return createStringError("cannot read the file: " + error.message());
}
