#include "compiler/Emit/Parts.h"

#include "compiler/Emit/Codegen.h"
#include "compiler/Emit/Targets.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Target/TargetMachine.h"

using namespace tensorc;

/// A part this large takes long enough to hide the cost of setting it up.
static constexpr size_t instructionsPerPart = 2000;
/// Each part reads every declaration of the module, so their number must not grow with it.
static constexpr size_t partLimit = 64;

void PendingCode::split(llvm::Module &module, size_t variant, const Target &target) {
  size_t total = module.getInstructionCount();
  size_t room = std::max(instructionsPerPart, total / partLimit);
  SmallVector<std::pair<unsigned, StringRef>> functions;
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    functions.emplace_back(function.getInstructionCount(), function.getName());
    if (total > room)
      hide(function);
  }
  auto bitcode = std::make_shared<std::string>();
  llvm::raw_string_ostream os(*bitcode);
  llvm::WriteBitcodeToFile(module, os);

  // The largest functions start first, so that the threads end together.
  llvm::sort(functions, std::greater<>());
  size_t load = room;
  for (auto [instructions, name] : functions) {
    if (load + instructions > room) {
      parts.push_back({variant, target, bitcode});
      load = 0;
    }
    load += instructions;
    parts.back().functions.insert(name);
  }
}

std::string PendingCode::Part::compile() const {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  auto module = llvm::cantFail(llvm::getLazyBitcodeModule({*bitcode, "model"}, context));
  for (llvm::Function &function : *module)
    if (!function.isDeclaration() && !functions.contains(function.getName()))
      function.deleteBody();
  llvm::cantFail(module->materializeAll());
  std::unique_ptr<llvm::TargetMachine> machine = createTargetMachine(target);
  optimize(*module, *machine);
  return generateCode(*module, *machine, llvm::CodeGenFileType::ObjectFile);
}

PendingCode::PendingCode(MutableArrayRef<std::unique_ptr<llvm::Module>> modules,
                         ArrayRef<Variant> variants) {
  for (auto [index, module, variant] : llvm::enumerate(modules, variants))
    split(*module, index, variant.target);
  if (parts.size() > 1) {
    pool.emplace(llvm::optimal_concurrency(parts.size()));
    for (Part &part : parts)
      pool->async([&part] {
        llvm::CrashRecoveryContext().RunSafely([&] { part.object = part.compile(); });
      });
  }
  for (std::unique_ptr<llvm::Module> &module : modules)
    module.reset();
}

std::vector<Objects> PendingCode::take() {
  pool.reset();
  std::vector<Objects> objects(parts.back().variant + 1);
  // A part that crashed runs again on this thread, where the caller can report it.
  for (Part &part : parts)
    objects[part.variant].push_back(part.object.empty() ? part.compile() : std::move(part.object));
  return objects;
}
