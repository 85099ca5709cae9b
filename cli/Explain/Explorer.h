// index.html: one page that shows what became of each node of a model.
#pragma once

#include "cli/Explain/Diagnostics.h"
#include "cli/Explain/Listing.h"
#include "llvm/Support/JSON.h"

namespace tensorc {

/// Gathers the page's data, which explorer.js draws. Text from the model is only ever data.
class Explorer {
public:
  explicit Explorer(StringRef modelPath) : modelPath(modelPath) {}

  void addStage(StringRef name, StringRef fileName, ModuleOp module, const Listing &listing);
  void addRemark(const Remark &remark);
  void print(raw_ostream &os) const;

private:
  void addNode(Location origin, StringRef name, StringRef kind);
  /// The index of the set of nodes that `loc` stands for.
  size_t getGroup(Location loc);
  void addKernels(ModuleOp module);
  void addArena(ModuleOp module);

  std::string modelPath;
  DenseMap<Location, size_t> nodeIndices;
  DenseMap<Location, size_t> groupIndices;
  llvm::json::Array nodes;
  llvm::json::Array groups;
  llvm::json::Array stages;
  llvm::json::Array remarks;
  llvm::json::Array kernels;
  llvm::json::Value arena = nullptr;
};

} // namespace tensorc
