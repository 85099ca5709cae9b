#include "cli/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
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
  if (buffer && (*buffer)->getBuffer().empty())
    return makeError("{0}: the file is empty", path.str());
  if (buffer && (*buffer)->getBuffer().starts_with("version https://git-lfs"))
    return makeError("{0}: this is a Git LFS pointer; `git lfs pull` fetches the file", path.str());
  return buffer;
}

Expected<std::string> tensorc::readTextFile(const Twine &path) {
  auto buffer = readFile(path);
  if (!buffer)
    return buffer.takeError();
  StringRef text = (*buffer)->getBuffer();
  ArrayRef<char> bytes(text.data(), text.size());
  std::string converted;
  if (llvm::hasUTF16ByteOrderMark(bytes) && llvm::convertUTF16ToUTF8String(bytes, converted))
    return converted;
  text.consume_front("\xEF\xBB\xBF");
  return text.str();
}

static Error refuseWriting(StringRef path, std::error_code code) {
  return makeError("{0}: cannot write the file: {1}", path, code.message());
}

Error tensorc::createParentFolder(StringRef path) {
  if (StringRef folder = llvm::sys::path::parent_path(path); !folder.empty())
    if (std::error_code code = fs::create_directories(folder, /*IgnoreExisting=*/true, fs::all_all))
      return refuseWriting(path, code);
  return Error::success();
}

/// Takes the stream's error, which would otherwise abort the process when the stream dies.
static Error writeAndFlush(llvm::raw_fd_ostream &os, StringRef path,
                           function_ref<Error(raw_ostream &)> write) {
  Error error = write(os);
  os.flush();
  std::error_code code = os.error();
  os.clear_error();
  if (error || !code)
    return error;
  return refuseWriting(path, code);
}

Error tensorc::writeFileOrFail(const Twine &path, function_ref<Error(raw_ostream &)> write) {
  std::string name = path.str();
  if (name == "-") {
    clearProgress();
    return writeAndFlush(llvm::outs(), "standard output", write);
  }
  // A device or a pipe is written to, not replaced.
  if (bool isSpecial = false; !fs::is_other(name, isSpecial) && isSpecial) {
    std::error_code code;
    llvm::raw_fd_ostream os(name, code);
    return code ? refuseWriting(name, code) : writeAndFlush(os, name, write);
  }
  if (Error error = createParentFolder(name))
    return error;

  Expected<fs::TempFile> draft = fs::TempFile::create(name + ".%%%%%%.tmp");
  if (!draft)
    return refuseWriting(name, llvm::errorToErrorCode(draft.takeError()));
  llvm::raw_fd_ostream os(draft->FD, /*shouldClose=*/false);
  if (Error error = writeAndFlush(os, name, write))
    return llvm::joinErrors(std::move(error), draft->discard());
  if (Error error = draft->keep(name))
    return refuseWriting(name, llvm::errorToErrorCode(std::move(error)));
  return Error::success();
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
