// Some nodes of ONNX Runtime's graph, as an ONNX model of their own.
#pragma once

#include <onnxruntime_cxx_api.h>

#include <filesystem>
#include <span>
#include <unordered_map>

namespace tensorc::provider {

/// What the graph says of a tensor.
struct Declaration {
  std::string name;
  /// Undefined if the value is not known to be a tensor.
  ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  bool isRanked = false;
  /// For each axis, a size or -1, and a name that may be empty.
  std::vector<int64_t> sizes;
  std::vector<std::string> axisNames;

  static Declaration read(Ort::ConstValueInfo value);
};

/// Nodes in topological order, with the values that cross their border.
struct Piece {
  std::vector<Ort::ConstNode> nodes;
  std::vector<Ort::ConstValueInfo> inputs, constants, outputs;
};

/// A constant that is too large to copy. Its bytes are ONNX Runtime's.
struct Weight {
  std::string name;
  std::string_view bytes;
  uint64_t offset;
};

class Source {
public:
  Source(Ort::ConstGraph graph, const Piece &piece);

  /// The model's file, which refers to the file of `weights`.
  std::string serialize() const;
  /// Writes both files, and gives the model's path.
  std::filesystem::path save(const std::filesystem::path &folder) const;

  std::vector<Declaration> inputs;
  std::vector<Weight> weights;
  /// By the name that a node has in the model, the id of the piece's node that is or contains it.
  std::unordered_map<std::string, size_t> owners;

private:
  class Writer;

  /// Serialized fields: the model's but for its graph, and the graph's but for its inputs.
  std::string modelFields, graphFields;
};

/// A model that gives back one float.
std::string serializeIdentity(const std::string &input, const std::string &output);

/// The elements of a tensor of strings.
std::vector<std::string> readStrings(Ort::ConstValue tensor);

} // namespace tensorc::provider
