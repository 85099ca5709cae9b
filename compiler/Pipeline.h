// The stages of a compilation, in order.
#pragma once

#include "compiler/Support/Llvm.h"

namespace mlir {
class DialectRegistry;
class OpPassManager;
} // namespace mlir

namespace tensorc {

struct Stage {
  StringRef name;
  StringRef summary;
  void (*addPasses)(OpPassManager &);
  /// Whether each CPU of a library has a module of its own in this stage. Such stages come last.
  bool dependsOnCpu = false;
};

/// Every stage after `import`.
ArrayRef<Stage> getStages();

/// Adds the dialects and interface models that the stages use.
void registerDialects(DialectRegistry &registry);

/// Registers each pass under its flag, and each stage as `tensorc-stage-NAME`.
void registerPasses();

} // namespace tensorc
