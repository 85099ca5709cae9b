#include "compiler/Emit/SideFiles.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace tensorc;
namespace fs = llvm::sys::fs;

llvm::Error tensorc::checkReplaceable(StringRef path, function_ref<bool(StringRef)> isOurs,
                                      StringRef advice) {
  if (fs::file_status status; fs::status(path, status, /*Follow=*/false))
    return llvm::Error::success();
  if (fs::is_regular_file(path)) {
    auto file =
        llvm::MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false);
    if (!file)
      return llvm::createFileError(path, file.getError());
    if (isOurs((*file)->getBuffer()))
      return llvm::Error::success();
  }
  return llvm::createStringError("will not replace '" + path +
                                 "', which tensorc did not write; move it, or " + advice);
}
