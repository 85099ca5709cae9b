#include "compiler/Fuse/Passes.h"

#include "compiler/Expand/Passes.h"
#include "compiler/Fold/Passes.h"
#include "compiler/Quantize/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace tensorc;

/// A size read from a result would count as a use of it, and keep its op from fusing.
static void addCleanup(OpPassManager &pm) {
  pm.addNestedPass<func::FuncOp>(memref::createResolveRankedShapeTypeResultDimsPass());
  pm.addNestedPass<func::FuncOp>(createCSEPass());
}

void tensorc::addFuseStage(OpPassManager &pm, ModuleRunner runner) {
  // A cache is recognised by its concatenation or scatter, which the next passes take apart.
  pm.addPass(createExtendCachesPass());
  pm.addNestedPass<func::FuncOp>(createExpandOpsPass());
  pm.addNestedPass<func::FuncOp>(createReserveStacksPass());
  pm.addNestedPass<func::FuncOp>(createHoistSlicesPass());
  // Folding would expand quantised weights, so their products take the bytes first.
  pm.addNestedPass<func::FuncOp>(createQuantizeWeightsPass());
  pm.addNestedPass<func::FuncOp>(createSinkDequantizationPass());
  pm.addNestedPass<func::FuncOp>(createFormIntegerProductsPass());
  // Folding tells fills and broadcasts by their named ops. After it, every op is a generic.
  pm.addPass(createFoldConstantsPass(runner));
  pm.addNestedPass<func::FuncOp>(createGeneralizePass());
  addCleanup(pm);
  // Transposes stand between ops that could merge, so they go first.
  pm.addNestedPass<func::FuncOp>(createPropagateLayoutsPass());
  addCleanup(pm);
  pm.addNestedPass<func::FuncOp>(createFuseElementwisePass());
  // These three look at a product's neighbours, each of which is one generic by now. They may bring
  // more elementwise ops together.
  pm.addNestedPass<func::FuncOp>(createShareHeadsPass());
  pm.addNestedPass<func::FuncOp>(createInlineDequantizationPass());
  pm.addNestedPass<func::FuncOp>(createSinkReshapesPass());
  addCleanup(pm);
  pm.addNestedPass<func::FuncOp>(createFuseElementwisePass());
  pm.addNestedPass<func::FuncOp>(createAlignGathersPass());
  // What is still made of constants alone would be a kernel.
  pm.addPass(createFoldConstantsPass(runner, {.isFused = true}));
  // All that lies between two quantised tensors is now in one body. A table is exact, so it goes
  // first.
  pm.addNestedPass<func::FuncOp>(createTabulateFunctionsPass());
  pm.addNestedPass<func::FuncOp>(createFoldRequantizationPass());
  pm.addNestedPass<func::FuncOp>(createSplitReductionsPass());
  addCleanup(pm);
  // Only once nothing more merges is it known which slices and pads need a copy.
  pm.addNestedPass<func::FuncOp>(createExposeCopiesPass());
  addCleanup(pm);
  // The cleanup merged the sizes of the copies, and perhaps copies that must stay apart.
  pm.addNestedPass<func::FuncOp>(createExposeCopiesPass());
  pm.addPass(createOutlineKernelsPass());
}
