// Walks the nodes of a model's graphs, and calls the importer of each.
#pragma once

#include "frontends/Builder/Builder.h"
#include "frontends/Onnx/Graph.h"
#include "frontends/Onnx/ModelFile.h"

namespace onnx {
class FunctionProto;
} // namespace onnx

namespace tensorc {

class GraphImporter {
public:
  GraphImporter(Builder &b, ModelFile &file, const onnx::ModelProto &model);

  Builder &getBuilder() { return b; }

  /// Prepares the model's own graph to compute `outputs`. Reports every op that is not supported.
  FailureOr<Graph> resolveModel(ArrayRef<std::string> outputs);

  /// Imports the nodes of `graph` at the insertion point. An input that is null is omitted.
  FailureOr<Data> call(const Graph &graph, ArrayRef<const Datum *> inputs);

  /// A constant. `name` is for messages and for its resource.
  FailureOr<Tensor> importTensor(const onnx::TensorProto &proto, StringRef name);
  FailureOr<Tensor> importTensor(const onnx::SparseTensorProto &proto, StringRef name);

private:
  using Steps = ArrayRef<const Step *>;

  /// Imports `steps` in order, so that the slots in `wanted` hold their values.
  LogicalResult run(Steps steps, ArrayRef<Slot *> wanted);
  FailureOr<Data> importStep(const Step &step, ArrayRef<const Datum *> inputs);
  /// Null for an input that a function's caller omits.
  FailureOr<const Datum *> read(Slot *slot);
  FailureOr<Tensor> createConstant(llvm::Expected<TensorData> data, StringRef name);

  // Branches.cpp
  FailureOr<size_t> importIf(Steps steps, const Dim &condition, ArrayRef<Slot *> wanted);

  // Functions.cpp
  const onnx::FunctionProto *findLocalFunction(const Step &step) const;
  FailureOr<Graph> instantiate(const onnx::FunctionProto &function, const Step &caller,
                               onnx::GraphProto &storage);
  FailureOr<Data> callFunction(const onnx::FunctionProto &function, const Step &caller,
                               ArrayRef<const Datum *> inputs);
  struct Census;
  LogicalResult findUnsupportedOps(const Graph &graph, Census &census);

  Builder &b;
  ModelFile &file;
  const onnx::ModelProto &model;
  Opsets opsets;
  GraphResolver resolver;
  /// The calls of functions that are being imported, outermost first.
  SmallVector<const Step *> callers;
  /// Whether the builder's error is that the branches of an If give different ranks.
  bool ranksDiffer = false;
};

/// A graph that is an attribute of a node. It sees the values of the graphs around it.
class Subgraph {
public:
  Subgraph(GraphImporter &importer, const Graph &graph) : importer(&importer), graph(&graph) {}

  size_t getInputCount() const { return graph->inputs.size(); }
  size_t getOutputCount() const { return graph->outputs.size(); }
  FailureOr<Data> operator()(ArrayRef<Datum> inputs) const;

private:
  GraphImporter *importer;
  const Graph *graph;
};

} // namespace tensorc
