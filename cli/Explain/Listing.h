// A module's text with comments for the reader: the node that each run of ops came from.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinOps.h"

namespace tensorc {

enum class Weights { Kept, Elided };

/// Valid MLIR. It refers to the module's ops, so it is used before they change.
class Listing {
public:
  struct Line {
    StringRef text;
    /// The op that this line is part of; null for aliases and resources.
    Operation *op = nullptr;
    /// Whether `op` starts on this line.
    bool isFirst = false;
    /// A comment for the end of the line.
    std::string note;
  };

  Listing(ModuleOp module, Weights weights);
  Listing(const Listing &) = delete;

  /// Notes the shapes of dynamic results, with the names of dimensions.
  void addShapes(ModuleOp module);

  ArrayRef<Line> getLines() const { return lines; }
  void print(raw_ostream &os) const;

private:
  std::string text;
  std::vector<Line> lines;
};

} // namespace tensorc
