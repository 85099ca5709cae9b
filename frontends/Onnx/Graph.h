// ONNX graphs with their names resolved, their nodes in order, and what is not needed left out.
#pragma once

#include "frontends/Builder/Control/Datum.h"
#include "mlir/IR/Location.h"

#include <deque>
#include <map>

namespace onnx {
class GraphProto;
class NodeProto;
class SparseTensorProto;
class TensorProto;
} // namespace onnx

namespace tensorc {

class Builder;

/// The version of each domain. The default domain is the empty string.
using Opsets = std::map<std::string, int64_t, std::less<>>;
StringRef normalizeDomain(StringRef domain);

/// A name of a graph. A node that is imported again, as in a loop on trial, overwrites `datum`.
struct Slot {
  StringRef name;
  std::optional<Datum> datum;
  /// An initializer is read on first use.
  const onnx::TensorProto *initializer = nullptr;
  const onnx::SparseTensorProto *sparseInitializer = nullptr;
  bool isUsed = false;
  /// Whether a matrix product or a convolution of its own graph depends on it.
  bool feedsProduct = false;
};

struct Step;

struct Graph {
  const onnx::GraphProto *proto = nullptr;
  /// The inputs without an initializer, and then those with one.
  SmallVector<Slot *> inputs;
  SmallVector<Slot *> defaulted;
  /// Null for an output of a function that its caller omits.
  SmallVector<Slot *> outputs;
  std::vector<Step> steps;
};

/// A node. An omitted input or output is null.
struct Step {
  const onnx::NodeProto *proto = nullptr;
  /// The node's name, or that of its first output.
  std::string name;
  StringRef domain;
  StringRef opType;
  /// As in ONNX Runtime, a domain that the model does not import has its newest version.
  int64_t opset = 0;
  SmallVector<Slot *> inputs;
  SmallVector<Slot *> outputs;
  /// What it reads: its inputs, and what its subgraphs take from outside.
  SmallVector<Slot *> reads;
  std::map<StringRef, Graph> subgraphs;

  /// Makes `b` blame this node.
  void setAsOrigin(Builder &b) const;
};

/// Owns the slots. Errors go to the builder.
class GraphResolver {
public:
  explicit GraphResolver(Builder &b) : b(b) {}

  /// Keeps the nodes that `outputs` need. An empty name among them is skipped.
  FailureOr<Graph> resolve(const onnx::GraphProto &proto, ArrayRef<std::string> outputs,
                           const Opsets &opsets);

private:
  struct Scope;
  LogicalResult resolve(Scope &scope, ArrayRef<std::string> outputs, Graph &graph);
  LogicalResult declare(Scope &scope, Graph &graph);
  FailureOr<Step> resolveNode(Scope &scope, const onnx::NodeProto &node);
  LogicalResult schedule(Scope &scope, Graph &graph);

  Builder &b;
  std::deque<Slot> slots;
};

} // namespace tensorc
