// Which kernel feeds which, in a module after the `fuse` stage.
#pragma once

#include "cli/Explain/Shapes.h"

namespace tensorc {

/// An input, a call of a kernel, or an output.
struct Vertex {
  enum class Kind { Input, Kernel, Output };
  Kind kind;
  std::string name;
  Location loc;
  /// Of the first result.
  std::string shape;
  /// The vertices that it reads from, which all come earlier.
  std::vector<unsigned> sources;
};

std::vector<Vertex> getKernelGraph(ModuleOp module);

} // namespace tensorc
