#include "compiler/Emit/MatrixRoutines.h"

#include "compiler/Emit/Embedded.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"

using namespace tensorc;

llvm::Error tensorc::linkMatrixRoutines(llvm::Module &module, const Target &target) {
  if (llvm::none_of(module,
                    [](llvm::Function &f) { return f.getName().starts_with("tensorc_matrix_"); }))
    return llvm::Error::success();
  llvm::MemoryBufferRef bitcode = getEmbeddedFile(
      module.getTargetTriple(),
      target.has("avx2") && target.has("fma") ? "matrix-avx2.bc" : "matrix-base.bc");
  if (bitcode.getBufferSize() == 0)
    return llvm::createStringError(
        "this build of tensorc has no routines for large or dynamic matrices on " + target.triple);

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
