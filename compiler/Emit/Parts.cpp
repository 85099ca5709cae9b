#include "compiler/Emit/Parts.h"

#include "compiler/Emit/Codegen.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/ThreadPool.h"

using namespace tensorc;

/// A part this large takes long enough to hide the cost of setting it up.
static constexpr size_t instructionsPerPart = 3000;
/// Each part reads every declaration of the module, so their number must not grow with it.
static constexpr size_t partLimit = 64;

std::vector<Part> tensorc::splitIntoParts(std::unique_ptr<llvm::Module> module,
                                          const Target &target) {
  size_t count =
      std::clamp<size_t>(module->getInstructionCount() / instructionsPerPart, 1, partLimit);
  SmallVector<std::pair<unsigned, StringRef>> functions;
  for (llvm::Function &function : *module) {
    if (function.isDeclaration())
      continue;
    functions.emplace_back(function.getInstructionCount(), function.getName());
    if (count > 1)
      hide(function);
  }
  auto bitcode = std::make_shared<std::string>();
  llvm::raw_string_ostream os(*bitcode);
  llvm::WriteBitcodeToFile(*module, os);

  // The largest function goes first, and each to the part with the least so far.
  std::vector<Part> parts(std::min(count, functions.size()), {bitcode, {}, target});
  SmallVector<size_t> loads(parts.size());
  llvm::sort(functions, std::greater<>());
  for (auto [instructions, name] : functions) {
    size_t *lightest = llvm::min_element(loads);
    *lightest += instructions;
    parts[lightest - loads.begin()].functions.insert(name);
  }
  return parts;
}

static std::string compile(const Part &part) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  auto module = llvm::cantFail(llvm::getLazyBitcodeModule({*part.bitcode, "model"}, context));
  for (llvm::Function &function : *module)
    if (!function.isDeclaration() && !part.functions.contains(function.getName()))
      function.deleteBody();
  llvm::cantFail(module->materializeAll());
  optimize(*module, part.target);
  return generateCode(*module, part.target, llvm::CodeGenFileType::ObjectFile);
}

std::vector<std::string> tensorc::compileParts(ArrayRef<Part> parts) {
  std::vector<std::string> objects(parts.size());
  if (parts.size() > 1) {
    llvm::DefaultThreadPool pool(llvm::optimal_concurrency(parts.size()));
    for (size_t index : llvm::seq(parts.size()))
      pool.async([&, index] {
        llvm::CrashRecoveryContext().RunSafely([&] { objects[index] = compile(parts[index]); });
      });
  }
  // A part that crashed runs again on this thread, where the caller can report it.
  for (auto [part, object] : llvm::zip_equal(parts, objects))
    if (object.empty())
      object = compile(part);
  return objects;
}
