// What `--vmap` and `--batch` do to an imported model.
#pragma once

#include "compiler/Support/Signature.h"

namespace tensorc {

struct Mapping {
  struct Choice {
    /// An input or output, or `all`. A later choice overrides an earlier one.
    std::string name;
    /// Counts from the end when negative.
    int64_t axis = 0;
  };

  /// Whether examples lie along axes of size 1 that the model has, and not along new ones.
  bool reusesAxes = false;
  /// The dimension that counts the examples.
  Axis dimension;
  /// An input that is not chosen is shared.
  std::vector<Choice> inputs;
  /// An output that is not chosen has its examples on axis 0.
  std::vector<Choice> outputs;
};

/// Makes the model a `tensorc.batch` of its former self, and updates its signature.
LogicalResult mapModel(ModuleOp module, const Mapping &mapping);

} // namespace tensorc
