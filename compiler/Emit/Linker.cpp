#include "compiler/Emit/Linker.h"

#include "compiler/Emit/Output.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

#include <mutex>

using namespace tensorc;

static llvm::Error runLld(lld::DriverDef driver, ArrayRef<std::string> arguments,
                          StringRef output) {
  // LLD keeps its state in globals.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  std::string messages;
  llvm::raw_string_ostream os(messages);
  auto pointers = llvm::map_to_vector(arguments, [](const std::string &s) { return s.c_str(); });
  if (lld::lldMain(pointers, os, os, driver).retCode == 0)
    return llvm::Error::success();
  std::string text = "cannot link the library: " + StringRef(messages).trim().str();
  // LLD names its output only when it cannot write it.
  if (StringRef(messages).contains(output))
    return llvm::createStringError(text);
  return llvm::make_error<LinkError>(text, llvm::inconvertibleErrorCode());
}

llvm::Expected<Link::Files> Link::run(const Output &output, StringRef descriptor,
                                      ArrayRef<std::vector<std::string>> code) const {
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
    SmallString<128> prefix(output.getPathBeside("."));
    error = fs::make_absolute(prefix);
    if (!error)
      error = fs::createUniqueDirectory(prefix + "/.tensorc", directory);
  }
  if (error)
    return llvm::createStringError("cannot make a temporary folder: " + error.message());
  llvm::scope_exit removeDirectory([&] { (void)fs::remove_directories(directory); });

  auto all = inputs;
  all.emplace_back("descriptor.o", descriptor);
  for (const std::vector<std::string> &objects : code)
    for (const std::string &object : objects)
      all.emplace_back(llvm::formatv("model{0}.o", all.size()), object);
  const Platform &platform = output.getPlatform();
  all.emplace_back("runtime.o", platform.getFile("runtime.o"));
  for (StringRef name : llvm::split(platform.libraries, ' '))
    all.emplace_back(name, platform.getFile(name));

  // The outputs are named by the user, so they are kept apart from the inputs.
  std::string results = (directory + "/out/").str();
  if (std::error_code failure = fs::create_directory(results))
    return llvm::createFileError(results, failure);
  std::vector<std::string> command = arguments;
  OutputFiles files;
  if (writeWeights) {
    command.push_back((directory + "/weights").str());
    if (llvm::Error failure = files.add(command.back(), [&](raw_ostream &os) {
          writeWeights(os);
          return llvm::Error::success();
        }))
      return failure;
  }
  for (auto &[flag, name] : outputs) {
    if (!flag.ends_with("=") && !flag.ends_with(":"))
      command.push_back(flag.str());
    command.push_back((command.back() == flag ? "" : flag.str()) + results + name);
  }
  for (auto &[name, contents] : all) {
    command.push_back((directory + "/" + name).str());
    if (llvm::Error failure = files.add(command.back(), contents))
      return failure;
  }
  if (llvm::Error failure = files.commit())
    return failure;
  if (llvm::Error failure = runLld(driver, command, results))
    return failure;

  Files linked;
  for (const std::string &name : llvm::make_second_range(outputs)) {
    auto file = llvm::MemoryBuffer::getFile(results + name, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
    if (!file)
      return llvm::createFileError(results + name, file.getError());
    linked.push_back(std::move(*file));
  }
  return linked;
}

void tensorc::linkIntoOneModule(llvm::Module &module,
                                MutableArrayRef<std::unique_ptr<llvm::Module>> parts,
                                StringRef entry) {
  StringRef bitcode = Platform::find(module.getTargetTriple().str())->getFile("runtime.bc");
  auto runtime = llvm::cantFail(llvm::parseBitcodeFile({bitcode, "runtime"}, module.getContext()));
  runtime->setTargetTriple(module.getTargetTriple());
  // Calls to the functions of runtime/link appear only during code generation.
  llvm::StringSet<> builtinNames;
  for (llvm::Function &function : *runtime)
    if (!function.getName().starts_with("tc_") && !function.getName().starts_with("tensorc_"))
      builtinNames.insert(function.getName());

  llvm::Linker linker(module);
  [[maybe_unused]] bool failed = linker.linkInModule(std::move(runtime));
  for (std::unique_ptr<llvm::Module> &part : parts)
    failed |= linker.linkInModule(std::move(part));
  assert(!failed && "the modules define distinct symbols");

  SmallVector<llvm::GlobalValue *> builtins;
  for (llvm::GlobalObject &object : module.global_objects()) {
    if (object.isDeclaration() || object.hasLocalLinkage() || object.hasAppendingLinkage() ||
        object.getName() == entry)
      continue;
    object.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (builtinNames.contains(object.getName()))
      builtins.push_back(&object);
  }
  llvm::appendToCompilerUsed(module, builtins);
  llvm::ModuleAnalysisManager analyses;
  llvm::GlobalDCEPass().run(module, analyses);
}
