#include "provider/Compiler.h"

#include "provider/Cache.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>
#include <unistd.h>

using namespace tensorc::provider;
using llvm::StringRef;
namespace fs = std::filesystem;

/// Found at load time, as the path may be relative to a folder that the program then leaves.
static const fs::path ownPath = [] {
  Dl_info info{};
  dladdr(reinterpret_cast<void *>(&compile), &info);
  std::error_code ignored;
  return fs::canonical(info.dli_fname, ignored);
}();

/// The compiler that came with this library, or else the one on PATH.
static std::string findCommand() {
  fs::path sibling = ownPath.parent_path().parent_path() / "bin" / "tensorc";
  if (fs::exists(sibling))
    return sibling;
  if (llvm::ErrorOr<std::string> found = llvm::sys::findProgramByName("tensorc"))
    return *found;
  throw std::runtime_error("the `tensorc` command is neither at " + sibling.string() +
                           " nor on PATH");
}

static std::unique_ptr<llvm::MemoryBuffer> readFile(const std::string &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    throw std::system_error(buffer.getError(), "cannot read " + path);
  return std::move(*buffer);
}

static std::string describeHost() {
  std::vector<std::string> features;
  for (const auto &[name, isPresent] : llvm::sys::getHostCPUFeatures())
    if (isPresent)
      features.push_back(name.str());
  llvm::sort(features);
  return llvm::sys::getHostCPUName().str() + ":" + llvm::join(features, ",");
}

/// A hash of everything that goes into the library. The model states the length of each weight.
static std::string makeKey(const Source &source, llvm::ArrayRef<StringRef> arguments) {
  llvm::BLAKE3 hash;
  auto add = [&](StringRef part) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  };
  add(readFile(arguments.front().str())->getBuffer());
  add(describeHost());
  add(llvm::join(arguments.drop_front(), " "));
  add(source.serialize());
  for (const Weight &weight : source.weights)
    hash.update(StringRef(weight.bytes));
  return llvm::toHex(hash.final(), /*LowerCase=*/true);
}

static void run(llvm::SmallVector<StringRef> arguments, const Source &source,
                const fs::path &output) {
  std::string model = source.save(output.parent_path()), log = output.parent_path() / "messages";
  arguments.append({"-o", output.native(), "--", model});
  // The compiler then ends with this process.
  std::string parent = "TENSORC_PARENT=" + std::to_string(getpid());
  llvm::SmallVector<StringRef> environment = {parent};
  llvm::append_range(environment, llvm::toStringRefArray(environ));

  std::string failure;
  bool didNotStart = false;
  llvm::sys::ExecuteAndWait(arguments.front(), arguments, environment, {"", "", StringRef(log)},
                            /*SecondsToWait=*/0, /*MemoryLimit=*/0, &failure, &didNotStart);
  if (didNotStart)
    throw std::runtime_error("cannot run " + arguments.front().str() + ": " + failure);
  // The output appears whole or not at all. A program that ignores SIGCHLD gets no exit status.
  if (fs::exists(output))
    return;
  std::string messages = readFile(log)->getBuffer().trim().str();
  for (size_t at; (at = messages.find(model + ": ")) != std::string::npos;)
    messages.erase(at, model.size() + 2);
  throw Refusal(messages.empty() ? "the compiler died: " + failure : messages);
}

Library tensorc::provider::compile(const Source &source, const Options &options) {
  std::string command = findCommand();
  llvm::SmallVector<StringRef> arguments = {command, "compile"};
  if (options.strictMath)
    arguments.push_back("--strict-math");
  return fetchCached(makeKey(source, arguments),
                     [&](const fs::path &output) { run(arguments, source, output); });
}
