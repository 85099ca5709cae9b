#include "compiler/Pipeline.h"

#include "compiler/Dialect/Ops.h"
#include "compiler/Expand/Passes.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace tensorc;

ArrayRef<Stage> tensorc::getStages() {
  static const std::vector<Stage> stages = {
      // batch

      // raise

      // fuse

      // tile

      // bufferize

      // llvm
  };
  return stages;
}

void tensorc::registerDialects(DialectRegistry &registry) {
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registry.insert<TensorcDialect>();
}

void tensorc::registerPasses() {
  registerExpandPasses();
  for (const Stage &stage : getStages())
    PassPipelineRegistration<>(("tensorc-stage-" + stage.name).str(), stage.summary,
                               stage.addPasses);
}
