// What the ops of the domain `ai.onnx.ml` have in common. Their parameters are long attributes.
#pragma once

#include "frontends/Builder/Classical/Scores.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

inline OpSpec mlOp(int64_t since = 1) { return {.since = since, .domain = "ai.onnx.ml"}; }

/// The input as `[rows, features]`, where a vector is one row.
FailureOr<Tensor> readRows(Node &node, Builder &b, size_t input = 0);

inline SmallVector<int64_t> readIntegers(Node &node, StringRef name) {
  return node.integers(name, INT32_MAX);
}
/// The floats of `name`, or of the tensor `tensorName`, which may be wider. Either may be missing.
std::vector<double> readReals(Node &node, Builder &b, StringRef name, StringRef tensorName = {});
/// The floats of `name` as a constant of `shape`, in which a -1 stands for the rest.
FailureOr<Tensor> readWeights(Node &node, Builder &b, StringRef name, ArrayRef<int64_t> shape);
/// Makes sure that the list `name` has `expected` entries.
LogicalResult checkCount(Builder &b, StringRef name, size_t count, size_t expected);

/// The attributes that may hold a list, by its type.
struct ListNames {
  StringRef strings;
  StringRef integers;
  StringRef floats;
  StringRef tensor;
};
/// A constant vector from the one of `names` that has entries.
FailureOr<Tensor> readList(Node &node, Builder &b, const ListNames &names);

ScoreTransform readTransform(Node &node);

} // namespace tensorc
