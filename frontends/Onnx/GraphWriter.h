// Adds nodes to an ONNX graph.
#pragma once

#include "compiler/Support/Llvm.h"

#include <onnx/onnx_pb.h>

namespace tensorc {

/// The nodes go to the end, since the importer orders them itself. A tensor is known by its name.
class GraphWriter {
public:
  /// The names that it makes up start with `prefix`.
  GraphWriter(onnx::GraphProto &graph, StringRef prefix) : graph(graph), prefix(prefix) {}

  /// Returns the name of the node's result, which is made up unless `output` is given.
  std::string add(StringRef opType, ArrayRef<std::string> inputs,
                  ArrayRef<std::pair<StringRef, int64_t>> attributes = {}, StringRef output = "");
  /// An int64 vector, and an int64 scalar.
  std::string addList(ArrayRef<int64_t> elements);
  std::string addScalar(int64_t element);
  /// The size of an axis, as a vector of one element.
  std::string addSize(const std::string &tensor, int64_t axis);
  /// The entries from `start` to `end` of an axis.
  std::string addSlice(const std::string &tensor, int64_t axis, int64_t start, int64_t end,
                       StringRef output = "");

private:
  std::string makeName() { return prefix + "/" + std::to_string(count++); }

  onnx::GraphProto &graph;
  std::string prefix;
  int count = 0;
};

/// Makes the nodes of a graph and of its subgraphs read `to` in place of `from`.
void redirectReads(onnx::GraphProto &graph, StringRef from, StringRef to);

/// The node of the graph itself that computes a tensor, or null.
onnx::NodeProto *findProducer(onnx::GraphProto &graph, StringRef tensor);

/// Gives the node's result `from` the name `to`.
void renameResult(onnx::NodeProto &node, StringRef from, StringRef to);

} // namespace tensorc
