#include "compiler/Raise/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/PassManager.h"

using namespace tensorc;

SmallVector<Operation *> tensorc::findLoops(func::FuncOp function) {
  SmallVector<Operation *> loops;
  function.walk([&](Operation *op) {
    if (isa<scf::ForOp, scf::WhileOp>(op))
      loops.push_back(op);
  });
  return loops;
}

void tensorc::addRaiseStage(OpPassManager &passes) {
  // All but the first leave a function without loops untouched.
  OpPassManager &function = passes.nest<func::FuncOp>();
  function.addPass(createRerollConcatsPass());
  function.addPass(createScalarizeIndicesPass());
  function.addPass(createNormalizeLoopsPass());
  function.addPass(createSliceScattersPass());
  function.addPass(createComposeSlicesPass());
  function.addPass(createSimplifyCarriesPass());
  function.addPass(createRaiseLoopsPass());
}
