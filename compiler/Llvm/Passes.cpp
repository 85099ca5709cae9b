#include "compiler/Llvm/Passes.h"

#include "compiler/Vectorize/Passes.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

void tensorc::addLlvmStage(OpPassManager &passes) {
  addVectorizePasses(passes);
  passes.addPass(createBuildEntryPointsPass());
  passes.addNestedPass<func::FuncOp>(createExpandConversionsPass());
  passes.addPass(createExpandMathPass());
  passes.addPass(createLowerAffinePass());
  passes.addPass(createLowerToPointersPass());
  // By now a task captures only scalars and pointers.
  passes.addPass(createOutlineTasksPass());
  // What is shared or dead goes here for less than it would cost in LLVM.
  passes.addNestedPass<func::FuncOp>(createCSEPass());
  passes.addPass(createConvertToLlvmPass());
}
