// Walks the nodes of a model's graphs, and calls the importer of each.
#pragma once

#include "frontends/Builder/Core/Builder.h"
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

  /// The same for the model's own graph. With `padsOutputs`, an output's rank may depend on the
  /// run.
  FailureOr<Data> callModel(const Graph &graph, ArrayRef<Datum> inputs, bool padsOutputs);

  /// From now on a large constant is imported as zeros, for a trial that only asks about shapes.
  void skipWeights() { areWeightsSkipped = true; }
  /// If set, it sees each node with its inputs before the node is imported, and may stop the
  /// import.
  std::function<LogicalResult(const Step &, ArrayRef<const Datum *>)> onNode;
  /// With functions inlined. Known after `resolveModel`.
  int64_t getNodeCount() const { return nodeCount; }
  /// Whether any op has been built once for each outcome of a condition.
  bool hasForked() const { return isForked; }

  /// A constant. `name` is for messages and for its resource.
  FailureOr<Tensor> importTensor(const onnx::TensorProto &proto, StringRef name);
  FailureOr<Tensor> importTensor(const onnx::SparseTensorProto &proto, StringRef name);

private:
  using Steps = std::deque<const Step *>;

  /// Imports `steps` in order, and returns the values of `wanted`.
  FailureOr<Data> run(Steps steps, ArrayRef<Slot *> wanted);
  /// Imports the first of `steps`, and removes it.
  LogicalResult advance(Steps &steps, ArrayRef<Slot *> wanted);
  FailureOr<Data> importStep(const Step &step, ArrayRef<const Datum *> inputs);
  /// Null for an input that a function's caller omits.
  FailureOr<const Datum *> read(Slot *slot);
  FailureOr<Tensor> createConstant(llvm::Expected<TensorData> data, StringRef name);

  /// An error that no choice of branch excuses.
  LogicalResult reject(const Twine &message);
  LogicalResult checkNesting(int64_t level);
  LogicalResult storeResults(const Step &step, Data results);

  // Branches.cpp
  FailureOr<Steps> getBranchSteps(const Step &step, bool isThen);
  /// These remove the first of `steps`, or else rearrange them so that it gets nearer to that.
  LogicalResult importIf(Steps &steps, const Condition &condition, ArrayRef<Slot *> wanted);
  /// For a step that has just failed: imports it again for each outcome of the condition that its
  /// ranks depend on, if that is why.
  LogicalResult forkOrFail(Steps &steps, ArrayRef<Slot *> wanted);
  /// `branches` are what stands for the first step where `condition` is false and where it is true.
  LogicalResult importBranches(Steps &steps, const Condition &condition,
                               const std::array<Steps, 2> &branches, ArrayRef<Slot *> wanted);

  // Functions.cpp
  const onnx::FunctionProto *findLocalFunction(const Step &step) const;
  FailureOr<Graph> instantiate(const onnx::FunctionProto &function, const Step &caller,
                               onnx::GraphProto &storage);
  FailureOr<Data> callFunction(const onnx::FunctionProto &function, const Step &caller,
                               ArrayRef<const Datum *> inputs);

  // Census.cpp
  class Census;

  Builder &b;
  ModelFile &file;
  const onnx::ModelProto &model;
  Opsets opsets;
  /// The model's own, by domain, name and overload.
  std::map<std::array<StringRef, 3>, const onnx::FunctionProto *> functions;
  GraphResolver resolver;
  /// The calls of functions that are being imported, outermost first.
  SmallVector<const Step *> callers;
  /// How many calls of `run` are under way.
  int64_t depth = 0;
  /// Whether the builder's error is that the branches of an If give different ranks.
  bool ranksDiffer = false;
  /// The condition of that If.
  Condition splitsRanks = true;
  /// The wanted slots that nothing reads but the model's caller, who can be told their ranks.
  DenseSet<Slot *> unranked;
  /// How many forks the present steps are inside.
  int64_t forkDepth = 0;
  bool isForked = false;
  bool areWeightsSkipped = false;
  int64_t nodeCount = 0;
  /// Whether an If around the present steps could still take in more steps.
  bool isInBranch = false;
  /// The Ifs among the present steps that have let independent steps go first.
  DenseSet<const Step *> postponed;
  /// Whether it is that the model is malformed or not supported, whatever the shapes.
  bool isInvalid = false;
  /// Steps without a node, which pass their inputs to their outputs.
  std::deque<Step> renamings;
};

/// A graph that is an attribute of a node. It sees the values of the graphs around it.
class Subgraph {
public:
  Subgraph(GraphImporter &importer, const Graph &graph) : importer(&importer), graph(&graph) {}

  size_t getInputCount() const { return graph->inputs.size(); }
  /// 0 if there is no such input, or it has no declared shape.
  int getDeclaredRank(int input) const;
  FailureOr<Data> operator()(ArrayRef<Datum> inputs) const;

private:
  GraphImporter *importer;
  const Graph *graph;
};

} // namespace tensorc
