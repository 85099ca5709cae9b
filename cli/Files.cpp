#include "cli/Files.h"

#include "compiler/Emit/OutputFiles.h"
#include "frontends/Builder/Model/FileContents.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace tensorc;
namespace fs = llvm::sys::fs;

Expected<std::unique_ptr<llvm::MemoryBuffer>> tensorc::readFile(const Twine &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    return makeError("{0}: cannot read the file: {1}", path.str(), buffer.getError().message());
  return std::move(*buffer);
}

Expected<std::unique_ptr<llvm::MemoryBuffer>> tensorc::readDataFile(const Twine &path) {
  auto buffer = readFile(path);
  if (buffer)
    if (Error error = requireData((*buffer)->getBuffer()))
      return prefixError(path, std::move(error));
  return buffer;
}

Expected<std::string> tensorc::readTextFile(const Twine &path) {
  auto buffer = readFile(path);
  if (!buffer)
    return buffer.takeError();
  return decodeText((*buffer)->getBuffer());
}

Error tensorc::createParentFolder(StringRef path) {
  if (StringRef folder = llvm::sys::path::parent_path(path); !folder.empty())
    if (std::error_code code = fs::create_directories(folder, /*IgnoreExisting=*/true, fs::all_all))
      return makeError("cannot write '{0}': {1}", path, code.message());
  return Error::success();
}

Error tensorc::writeFileOrFail(const Twine &path, function_ref<Error(raw_ostream &)> write) {
  std::string name = path.str();
  if (name == "-") {
    clearProgress();
    llvm::outs().flush();
  }
  if (Error error = createParentFolder(name))
    return error;
  OutputFiles files;
  if (Error error = files.add(name, write))
    return error;
  return files.commit();
}

Error tensorc::writeFile(const Twine &path, function_ref<void(raw_ostream &)> write) {
  return writeFileOrFail(path, [&](raw_ostream &os) -> Error {
    write(os);
    return Error::success();
  });
}

bool tensorc::hasEnding(StringRef path, StringRef ending) {
  return path.ends_with_insensitive(ending);
}

std::string tensorc::toFileName(StringRef name) {
  constexpr size_t lengthLimit = 200; // File systems allow 255 bytes, endings included.
  std::string result;
  for (char c : name.take_front(lengthLimit)) {
    bool isSafe =
        llvm::isAlnum(c) || !llvm::isASCII(c) || (!result.empty() && (c == '.' || c == '-'));
    result += isSafe ? c : '_';
  }
  return result.empty() ? "_" : result;
}

std::string FileNames::add(StringRef name) {
  std::string result = toFileName(name);
  for (int number = 2; !taken.insert(result).second; ++number)
    result = toFileName(name) + "_" + std::to_string(number);
  return result;
}

Expected<TemporaryFolder> TemporaryFolder::create() {
  SmallString<128> path;
  if (std::error_code code = fs::createUniqueDirectory("tensorc", path))
    return makeError("cannot make a temporary folder (TMPDIR says where): {0}", code.message());
  return TemporaryFolder(path);
}

TemporaryFolder::~TemporaryFolder() {
  if (!path.empty())
    std::ignore = fs::remove_directories(path);
}
