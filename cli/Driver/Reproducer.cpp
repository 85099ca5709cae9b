#include "cli/Driver/Reproducer.h"

#include "cli/Explain/Listing.h"
#include "cli/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace tensorc;

/// The start of each folder's path. A relative one lies in the temporary folder.
static std::string folderPrefix = "tensorc";

void tensorc::keepReproducersIn(StringRef folder) {
  SmallString<128> prefix(folder.str() + "/tensorc");
  std::ignore = llvm::sys::fs::make_absolute(prefix);
  folderPrefix = std::string(prefix);
}

static std::string quoteForShell(StringRef word) {
  auto isPlain = [](char c) { return llvm::isAlnum(c) || StringRef("-_=.,/:+").contains(c); };
  if (llvm::all_of(word, isPlain))
    return word.str();
  return "'" + llvm::join(llvm::split(word, '\''), R"('\'')") + "'";
}

/// Writes the files of a model, of which `model` is the one to compile, to a new folder.
static std::string writeFolder(StringRef model, const CompileFlags &flags,
                               function_ref<Error(StringRef folder)> write) {
  SmallString<128> folder;
  std::error_code code = llvm::sys::fs::createUniqueDirectory(folderPrefix, folder);
  if (failed(reportError(prefixError("cannot write a reproducer",
                                     code ? llvm::errorCodeToError(code) : write(folder)))))
    return "";
  std::vector<std::string> words = flags.spell();
  words.insert(words.begin(), (folder + "/" + model).str());
  if (flags.verify)
    words.emplace_back("--verify");
  return llvm::join(llvm::map_range(words, quoteForShell), " ");
}

std::string tensorc::writeReproducer(const ModelFolder &folder, const CompileFlags &flags) {
  auto copy = [&](StringRef to) -> Error {
    for (const auto &[name, file] : folder.getFiles())
      if (Error error =
              writeFile(to + "/" + name, [&](raw_ostream &os) { os << file->getBuffer(); }))
        return error;
    return Error::success();
  };
  return writeFolder(llvm::sys::path::filename(folder.getModelPath()), flags, copy);
}

std::string tensorc::writeReproducer(ModuleOp input, const CompileFlags &flags) {
  constexpr StringLiteral name = "reproducer.mlir";
  // The module records what the other flags did.
  return writeFolder(name, {.noRaise = flags.noRaise, .verify = flags.verify}, [&](StringRef to) {
    return writeFile(to + "/" + name,
                     [&](raw_ostream &os) { Listing(input, Weights::Kept).print(os); });
  });
}
