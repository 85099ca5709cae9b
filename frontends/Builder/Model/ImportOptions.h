// How the user may change a model's inputs and outputs while it is imported.
#pragma once

#include "compiler/Support/Signature.h"

#include <map>
#include <string>
#include <vector>

namespace tensorc {

struct ImportOptions {
  struct Range {
    int64_t min = 0;
    int64_t max = INT64_MAX;
  };

  /// `--dim`: the bounds of named dimensions. Equal bounds pin one.
  std::map<std::string, Range> dims;
  /// `--shape`: the axes that replace an input's own. Each has a size, a name, or neither.
  std::map<std::string, std::vector<Axis>> shapes;
  /// `--output`: the tensors to compute instead of the model's outputs.
  std::vector<std::string> outputs;
  /// Whether `--batch` or `--vmap` follows, which takes only plain tensors.
  bool isMapped = false;
  /// `--stateful` and `--last-logits`.
  bool isStateful = false, keepsLastLogits = false;
};

} // namespace tensorc
