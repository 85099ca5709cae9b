#include "compiler/Emit/OutputFiles.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Signals.h"

#include <random>

using namespace tensorc;
namespace fs = llvm::sys::fs;

static sigset_t getFileSizeSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGXFSZ);
  return signals;
}

// With that signal blocked, a write past the limit on file sizes fails like one to a full disk.
OutputFiles::OutputFiles() {
  sigset_t signals = getFileSizeSignal();
  pthread_sigmask(SIG_BLOCK, &signals, &originalSignals);
}

OutputFiles::~OutputFiles() {
  for (File &file : files) {
    (void)fs::remove(file.temporary);
    llvm::sys::DontRemoveFileOnSignal(file.temporary);
  }
  sigset_t signals = getFileSizeSignal();
  timespec noWait = {};
  sigtimedwait(&signals, nullptr, &noWait);
  pthread_sigmask(SIG_SETMASK, &originalSignals, nullptr);
}

static llvm::Error cannotWrite(StringRef path, std::error_code cause) {
  if (!cause)
    return llvm::Error::success();
  return llvm::createStringError("cannot write '" + path + "': " + cause.message());
}

static llvm::Error writeAndFlush(llvm::raw_fd_ostream &os, StringRef path,
                                 OutputFiles::Writer write) {
  llvm::Error error = write(os);
  os.flush();
  std::error_code cause = os.error();
  os.clear_error();
  return error ? std::move(error) : cannotWrite(path, cause);
}

bool OutputFiles::isStream(StringRef path) {
  bool isOther = false;
  return path == "-" || (!fs::is_other(path, isOther) && isOther);
}

llvm::Error OutputFiles::add(StringRef path, Writer write, bool isExecutable) {
  if (isStream(path) || fs::is_directory(path)) {
    std::error_code error;
    llvm::raw_fd_ostream os(path, error);
    return error ? cannotWrite(path, error) : writeAndFlush(os, path, write);
  }
  std::string temporary = llvm::formatv("{0}.{1:x-8}.tmp", path, std::random_device()());
  int descriptor = -1;
  if (std::error_code error =
          fs::openFileForWrite(temporary, descriptor, fs::CD_CreateNew, fs::OF_None,
                               fs::all_read | fs::all_write | (isExecutable ? fs::all_exe : 0)))
    return cannotWrite(path, error);
  llvm::sys::RemoveFileOnSignal(temporary);
  files.push_back({path.str(), temporary});
  llvm::raw_fd_ostream os(descriptor, /*shouldClose=*/false);
  // The page cache keeps writes of this size and alignment in huge pages, where it has them.
  os.SetBufferSize(2 << 20);
  llvm::Error error = writeAndFlush(os, path, write);
  std::error_code closing = llvm::sys::Process::SafelyCloseFileDescriptor(descriptor);
  return error ? std::move(error) : cannotWrite(path, closing);
}

llvm::Error OutputFiles::add(StringRef path, StringRef contents, bool isExecutable) {
  auto write = [&](raw_ostream &os) {
    os << contents;
    return llvm::Error::success();
  };
  return add(path, write, isExecutable);
}

llvm::Error OutputFiles::commit() {
  for (File &file : files)
    if (std::error_code error = fs::rename(file.temporary, file.path))
      return cannotWrite(file.path, error);
  return llvm::Error::success();
}
