// What `--dump-dir` writes: NN-STAGE.mlir, NN-STAGE.MM.PASS.mlir and index.html.
#pragma once

#include "cli/Explain/Explorer.h"

namespace mlir {
class PassManager;
} // namespace mlir

namespace tensorc {

class DumpFolder {
public:
  DumpFolder(StringRef folder, StringRef modelPath) : folder(folder), explorer(modelPath) {}

  /// `number` is the stage's place in the pipeline.
  Error addStage(size_t number, StringRef name, ModuleOp module);
  /// Has `passes`, those of a stage, write a file after each pass.
  void addPasses(size_t number, StringRef stage, PassManager &passes) const;
  void addRemark(const Remark &remark) { explorer.addRemark(remark); }
  Error writeIndex() const;

private:
  std::string folder;
  Explorer explorer;
};

} // namespace tensorc
