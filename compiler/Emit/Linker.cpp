#include "compiler/Emit/Linker.h"

#include "compiler/Emit/Embedded.h"
#include "compiler/Emit/OutputFiles.h"
#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace tensorc;

static llvm::Error runLld(ArrayRef<std::string> arguments, StringRef output) {
  // LLD keeps its state in globals.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  std::string messages;
  llvm::raw_string_ostream os(messages);
  auto pointers = llvm::map_to_vector(arguments, [](const std::string &s) { return s.c_str(); });
  if (lld::lldMain(pointers, os, os, {{lld::Gnu, &lld::elf::link}}).retCode == 0)
    return llvm::Error::success();
  std::string text = "cannot link the library: " + StringRef(messages).trim().str();
  // LLD names its output only when it cannot write it.
  if (StringRef(messages).contains(output))
    return llvm::createStringError(text);
  return llvm::make_error<LinkError>(text, llvm::inconvertibleErrorCode());
}

llvm::Expected<std::string> tensorc::linkSharedLibrary(ArrayRef<std::string> objects,
                                                       const Target &target,
                                                       StringRef fallbackDirectory) {
  namespace fs = llvm::sys::fs;
  // A request to stop waits the moment until the folder is gone.
  sigset_t stops, original;
  sigemptyset(&stops);
  for (int signal : {SIGHUP, SIGINT, SIGTERM})
    sigaddset(&stops, signal);
  pthread_sigmask(SIG_BLOCK, &stops, &original);
  llvm::scope_exit allowStops([&] { pthread_sigmask(SIG_SETMASK, &original, nullptr); });

  SmallString<128> directory;
  std::error_code error = fs::createUniqueDirectory("tensorc", directory);
  if (error) {
    SmallString<128> prefix(fallbackDirectory);
    error = fs::make_absolute(prefix);
    if (!error)
      error = fs::createUniqueDirectory(prefix + "/.tensorc", directory);
  }
  if (error)
    return llvm::createStringError("cannot make a temporary folder: " + error.message());
  llvm::scope_exit removeDirectory([&] { (void)fs::remove_directories(directory); });

  llvm::Triple triple(target.triple);
  SmallVector<std::pair<std::string, StringRef>> inputs = {
      {"model.lds", getEmbeddedFile("model.lds").getBuffer()}};
  for (auto [index, object] : llvm::enumerate(objects))
    inputs.emplace_back(llvm::formatv("model{0}.o", index), object);
  for (StringRef name : {"runtime.o", "libm.so.6", "libpthread.so.0", "libc.so.6"})
    inputs.emplace_back(name, getEmbeddedFile(triple, name).getBuffer());

  // With no soname, the bytes do not depend on the output's path and the file can be renamed.
  std::string output = (directory + "/model.so").str();
  std::vector<std::string> arguments = {"ld.lld",
                                        "-shared",
                                        "-zdefs",
                                        "-znow",
                                        "-znoexecstack",
                                        "--as-needed",
                                        "--gc-sections",
                                        "--eh-frame-hdr",
                                        "--hash-style=gnu",
                                        "--threads=1",
                                        "--no-mmap-output-file",
                                        "--output=" + output};
  OutputFiles files;
  for (auto &[name, contents] : inputs) {
    arguments.push_back((directory + "/" + name).str());
    if (llvm::Error failure = files.add(arguments.back(), contents))
      return failure;
  }
  if (llvm::Error failure = files.commit())
    return failure;
  if (llvm::Error failure = runLld(arguments, output))
    return failure;
  auto library = llvm::MemoryBuffer::getFile(output);
  if (!library)
    return llvm::createFileError(output, library.getError());
  return (*library)->getBuffer().str();
}

void tensorc::linkIntoOneModule(llvm::Module &module,
                                MutableArrayRef<std::unique_ptr<llvm::Module>> parts,
                                StringRef entry) {
  llvm::Linker linker(module);
  [[maybe_unused]] bool failed = linker.linkInModule(llvm::cantFail(llvm::parseBitcodeFile(
      getEmbeddedFile(module.getTargetTriple(), "runtime.bc"), module.getContext())));
  for (std::unique_ptr<llvm::Module> &part : parts)
    failed |= linker.linkInModule(std::move(part));
  assert(!failed && "the modules define distinct symbols");

  // Calls to the compiler's builtins appear only during code generation.
  SmallVector<llvm::GlobalValue *> builtins;
  for (llvm::GlobalObject &object : module.global_objects()) {
    if (object.isDeclaration() || object.hasLocalLinkage() || object.getName() == entry)
      continue;
    object.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (object.getName().starts_with("__"))
      builtins.push_back(&object);
  }
  llvm::appendToCompilerUsed(module, builtins);
}
