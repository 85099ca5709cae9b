// What a model's file holds, which can be told even of a model that does not import.
#pragma once

#include "compiler/Support/Signature.h"

#include <algorithm>
#include <map>

namespace tensorc {

struct ModelSummary {
  /// Such as `ONNX, opset 17`.
  std::string format;
  /// The tool that wrote the file, if it says.
  std::string producer;
  /// As the file declares it. A port whose type is not supported has no element type.
  Signature declared;
  /// The further inputs, for which the file has a default.
  std::vector<Port> defaults;
  /// How many nodes there are of each operator, in subgraphs too.
  std::map<std::string, int64_t> opCounts;
  int64_t parameterCount = 0;
  int64_t parameterBytes = 0;

  /// A damaged file may claim any sizes, so the sums saturate.
  void addParameters(int64_t count, int64_t bytes) {
    parameterCount += std::clamp<int64_t>(count, 0, INT64_MAX - parameterCount);
    parameterBytes += std::clamp<int64_t>(bytes, 0, INT64_MAX - parameterBytes);
  }
};

} // namespace tensorc
