#include "compiler/Bufferize/Passes.h"

#include "mlir/Pass/PassManager.h"

void tensorc::addBufferizeStage(OpPassManager &passes) {
  passes.addPass(createBufferizeModelPass());
  // An output can replace a temporary, and a temporary join the arena, only if its size is known
  // early enough.
  passes.addPass(createHoistShapesPass());
  passes.addPass(createElideOutputCopiesPass());
  passes.addPass(createPlanMemoryPass());
}
