#include "compiler/Emit/Routines.h"

#include "compiler/Emit/Embedded.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"

using namespace tensorc;

static llvm::Error linkFamily(llvm::Module &module, const Target &target, StringRef family) {
  std::string prefix = ("tensorc_" + family + "_").str();
  if (llvm::none_of(module, [&](llvm::Function &f) { return f.getName().starts_with(prefix); }))
    return llvm::Error::success();
  StringRef level = target.has("avx2") && target.has("fma") ? "-avx2.bc" : "-base.bc";
  llvm::MemoryBufferRef bitcode = getEmbeddedFile(module.getTargetTriple(), (family + level).str());
  if (bitcode.getBufferSize() == 0)
    return llvm::createStringError("this build of tensorc has no " + family + " routines for " +
                                   target.triple);

  auto internalize = [](llvm::Module &linked, const llvm::StringSet<> &names) {
    for (llvm::GlobalObject &object : linked.global_objects()) {
      if (object.isDeclaration() || object.hasAppendingLinkage() ||
          !names.contains(object.getName()))
        continue;
      object.setComdat(nullptr);
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
      // Eigen sets its cache sizes on first use, with no lock here, and workers would race to.
      if (auto *variable = dyn_cast<llvm::GlobalVariable>(&object);
          variable && !variable->isConstant())
        variable->setThreadLocal(true);
    }
  };
  auto routines = llvm::cantFail(llvm::getLazyBitcodeModule(bitcode, module.getContext()));
  // They were built for Linux, and hold nothing that differs on another system.
  routines->setTargetTriple(module.getTargetTriple());
  routines->setDataLayout(module.getDataLayout());
  [[maybe_unused]] bool failed = llvm::Linker::linkModules(
      module, std::move(routines), llvm::Linker::LinkOnlyNeeded, internalize);
  assert(!failed && "the routines are built for the model's architecture");
  return llvm::Error::success();
}

llvm::Error tensorc::linkRoutines(llvm::Module &module, const Target &target) {
  return llvm::joinErrors(linkFamily(module, target, "matrix"),
                          linkFamily(module, target, "order"));
}
