// Kernels on tensors of different types can come out of tiling alike, since their buffers are flat
// and some of their sizes are arguments. Such kernels are compiled once.

#include "compiler/Tile/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

namespace tensorc {
#define GEN_PASS_DEF_MERGEKERNELSPASS
#include "compiler/Tile/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// The same for any two functions that are equivalent.
static size_t hashOps(func::FuncOp function) {
  llvm::hash_code hash = hash_value(function.getFunctionType());
  function.getBody().walk([&](Operation *op) {
    hash =
        llvm::hash_combine(hash, op->getName(), op->getRawDictionaryAttrs(), op->hashProperties());
  });
  return hash;
}

namespace {
struct MergeKernelsPass : tensorc::impl::MergeKernelsPassBase<MergeKernelsPass> {
  void runOnOperation() override {
    llvm::MapVector<StringAttr, SmallVector<LaunchOp>> launches;
    getOperation().walk([&](LaunchOp op) { launches[op.getKernelAttr().getAttr()].push_back(op); });
    SymbolTable symbols(getOperation());
    std::map<size_t, SmallVector<func::FuncOp>> kept;
    for (auto &[name, users] : launches) {
      auto kernel = symbols.lookup<func::FuncOp>(name);
      SmallVector<func::FuncOp> &alike = kept[hashOps(kernel)];
      func::FuncOp *same = llvm::find_if(alike, [&](func::FuncOp other) {
        return OperationEquivalence::isRegionEquivalentTo(&other.getBody(), &kernel.getBody(),
                                                          OperationEquivalence::IgnoreLocations);
      });
      if (same == alike.end()) {
        alike.push_back(kernel);
        continue;
      }
      for (LaunchOp launch : users)
        launch.setKernel(same->getName());
      symbols.erase(kernel);
    }
  }
};
} // namespace
