// What `--dump-dir` writes: NN-STAGE.mlir, NN-STAGE.MM.PASS.mlir and index.html.
#pragma once

#include "cli/Driver/Diagnostics.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir {
class PassManager;
} // namespace mlir

namespace tensorc {

class DumpFolder {
public:
  DumpFolder(StringRef folder, StringRef modelPath);

  /// `number` is the stage's place in the pipeline.
  Error addStage(size_t number, StringRef name, ModuleOp module);
  /// Has `passes`, those of a stage, write a file after each pass.
  void addPasses(size_t number, StringRef stage, PassManager &passes);
  void addRemark(const Remark &remark) {}
  Error writeIndex() { return Error::success(); }

private:
  std::string folder;
};

} // namespace tensorc
