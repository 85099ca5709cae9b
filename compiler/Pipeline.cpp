#include "compiler/Pipeline.h"

#include "compiler/Batch/Passes.h"
#include "compiler/Bufferize/Passes.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Expand/Passes.h"
#include "compiler/Fold/Passes.h"
#include "compiler/Forest/Passes.h"
#include "compiler/Fuse/Passes.h"
#include "compiler/Llvm/Passes.h"
#include "compiler/Matrix/Passes.h"
#include "compiler/Quantize/Passes.h"
#include "compiler/Raise/Passes.h"
#include "compiler/RunModule.h"
#include "compiler/Tile/Passes.h"
#include "compiler/Vectorize/Passes.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace tensorc;

ArrayRef<Stage> tensorc::getStages() {
  static const std::vector<Stage> stages = {
      {"batch", "Compute all the examples of a mapped function at once", addBatchStage},

      {"raise", "Turn loops whose trips are independent into whole-tensor ops", addRaiseStage},

      {"fuse", "Fold constants, choose layouts and group ops into kernels",
       [](OpPassManager &passes) { addFuseStage(passes, runModule); }},

      {"tile", "Schedule the kernels, pack their weights and cut them into tiles", addTileStage,
       /*dependsOnCpu=*/true},

      {"bufferize", "Plan the memory of the model's function", addBufferizeStage,
       /*dependsOnCpu=*/true},

      {"llvm", "Vectorise the kernels and lower to the LLVM dialect", addLlvmStage,
       /*dependsOnCpu=*/true},
  };
  return stages;
}

void tensorc::registerDialects(DialectRegistry &registry) {
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registry.insert<TensorcDialect>();
  registerLaunchBufferization(registry);
}

void tensorc::registerPasses() {
  registerBatchPasses();
  registerRaisePasses();
  registerExpandPasses();
  registerQuantizePasses();
  registerFusePasses();
  registerTilePasses();
  registerBufferizePasses();
  registerVectorizePasses();
  registerLlvmPasses();
  registerFoldPasses();
  registerMatrixPasses();
  registerForestPasses();
  for (const Stage &stage : getStages())
    PassPipelineRegistration<>(("tensorc-stage-" + stage.name).str(), stage.summary,
                               stage.addPasses);
}
