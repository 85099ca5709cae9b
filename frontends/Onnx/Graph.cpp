#include "frontends/Onnx/Graph.h"

#include "frontends/Builder/Core/Builder.h"
#include "frontends/Onnx/Schema.h"

#include <onnx/onnx_pb.h>

namespace tensorc {

StringRef normalizeDomain(StringRef domain) { return domain == "ai.onnx" ? "" : domain; }

void Step::setAsOrigin(Builder &b) const {
  std::string kind =
      domain.empty() ? (opType + ", opset " + Twine(opset)).str() : (domain + "." + opType).str();
  b.setOrigin(NameLoc::get(b.getStringAttr(name), NameLoc::get(b.getStringAttr(kind))),
              "node '" + name + "' (" + opType.str() + ")");
}

struct GraphResolver::Scope {
  const onnx::GraphProto &proto;
  const Opsets &opsets;
  Scope *parent = nullptr;
  llvm::StringMap<Slot *> names{};
  /// The position of the node that defines a slot.
  DenseMap<Slot *, int> producers{};
  SetVector<Slot *> captures;

  /// Null if the name is not defined.
  Slot *use(StringRef name) {
    Slot *slot = names.lookup(name);
    if (!slot && parent && (slot = parent->use(name)))
      captures.insert(slot);
    if (slot)
      slot->isUsed = true;
    return slot;
  }
};

LogicalResult GraphResolver::declare(Scope &scope, Graph &graph) {
  auto define = [&](StringRef name) {
    return scope.names[name] = &slots.emplace_back(Slot{.name = name});
  };
  for (const onnx::TensorProto &tensor : scope.proto.initializer())
    define(tensor.name())->initializer = &tensor;
  for (const onnx::SparseTensorProto &tensor : scope.proto.sparse_initializer())
    define(tensor.values().name())->sparseInitializer = &tensor;
  for (const onnx::ValueInfoProto &input : scope.proto.input()) {
    if (!scope.names.contains(input.name()))
      graph.inputs.push_back(define(input.name()));
    else if (llvm::is_contained(graph.inputs, scope.names[input.name()]))
      return b.error("two inputs are named '" + input.name() + "'");
    else if (!llvm::is_contained(graph.defaulted, scope.names[input.name()]))
      graph.defaulted.push_back(scope.names[input.name()]);
  }
  for (auto [position, node] : llvm::enumerate(scope.proto.node())) {
    for (const std::string &name : node.output()) {
      if (scope.names.contains(name))
        return b.error("the tensor '" + name + "' is defined twice");
      if (!name.empty())
        scope.producers[define(name)] = static_cast<int>(position);
    }
  }
  return success();
}

FailureOr<Step> GraphResolver::resolveNode(Scope &scope, const onnx::NodeProto &node) {
  Step step{&node, node.name(), normalizeDomain(node.domain()), node.op_type()};
  auto entry = scope.opsets.find(step.domain);
  step.opset = entry != scope.opsets.end() ? entry->second : getNewestOpset(step.domain);
  for (const std::string &name : node.output()) {
    step.outputs.push_back(scope.names.lookup(name));
    if (step.name.empty())
      step.name = name;
  }
  for (const std::string &name : node.input()) {
    step.inputs.push_back(name.empty() ? nullptr : scope.use(name));
    if (step.inputs.back()) {
      step.reads.push_back(step.inputs.back());
    } else if (!name.empty()) {
      step.setAsOrigin(b);
      return b.error("nothing defines its input '" + name + "'");
    }
  }
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    if (!attribute.has_g())
      continue;
    Scope inner{attribute.g(), scope.opsets, &scope};
    auto outputs = llvm::map_to_vector(
        attribute.g().output(), [](const onnx::ValueInfoProto &info) { return info.name(); });
    if (failed(resolve(inner, outputs, step.subgraphs[attribute.name()])))
      return failure();
    if (llvm::is_contained(step.subgraphs[attribute.name()].outputs, nullptr))
      return b.error("an output of the graph '" + attribute.name() + "' has no name");
    llvm::append_range(step.reads, inner.captures);
  }
  return step;
}

/// Keeps the order of the file where that is valid. Graphs are too deep for recursion.
LogicalResult GraphResolver::schedule(Scope &scope, Graph &graph) {
  std::map<int, Step> needed;
  SmallVector<Slot *> pending(graph.outputs);
  while (!pending.empty()) {
    auto producer = scope.producers.find(pending.pop_back_val());
    if (producer == scope.producers.end() || needed.contains(producer->second))
      continue;
    FailureOr<Step> step = resolveNode(scope, scope.proto.node(producer->second));
    if (failed(step))
      return failure();
    llvm::append_range(pending, step->reads);
    needed.emplace(producer->second, std::move(*step));
  }

  DenseMap<int, SmallVector<int>> consumers;
  DenseMap<int, int> waiting;
  std::set<int> ready;
  for (const auto &[position, step] : needed) {
    for (Slot *slot : step.reads) {
      if (auto producer = scope.producers.find(slot); producer != scope.producers.end()) {
        consumers[producer->second].push_back(position);
        ++waiting[position];
      }
    }
    if (!waiting.contains(position))
      ready.insert(position);
  }
  while (!ready.empty()) {
    int position = ready.extract(ready.begin()).value();
    graph.steps.push_back(std::move(needed.extract(position).mapped()));
    for (int consumer : consumers[position])
      if (--waiting[consumer] == 0)
        ready.insert(consumer);
  }
  if (needed.empty())
    return success();
  needed.begin()->second.setAsOrigin(b);
  return b.error("it depends on a cycle of nodes");
}

static void markProductOperands(Graph &graph) {
  for (const Step &step : llvm::reverse(graph.steps)) {
    auto isInName = [&](StringRef word) { return step.opType.contains(word); };
    if (llvm::any_of(std::array{"MatMul", "Gemm", "Conv", "Attention", "Einsum"}, isInName) ||
        llvm::any_of(step.outputs, [](const Slot *slot) { return slot && slot->feedsProduct; }))
      for (Slot *slot : step.reads)
        slot->feedsProduct = true;
  }
}

LogicalResult GraphResolver::resolve(Scope &scope, ArrayRef<std::string> outputs, Graph &graph) {
  graph.proto = &scope.proto;
  if (failed(declare(scope, graph)))
    return failure();
  for (const std::string &name : outputs) {
    graph.outputs.push_back(name.empty() ? nullptr : scope.use(name));
    if (!name.empty() && !graph.outputs.back())
      return b.error("the graph has no tensor '" + name + "' to give as an output");
  }
  if (failed(schedule(scope, graph)))
    return failure();
  markProductOperands(graph);
  return success();
}

FailureOr<Graph> GraphResolver::resolve(const onnx::GraphProto &proto,
                                        ArrayRef<std::string> outputs, const Opsets &opsets) {
  Scope scope{proto, opsets};
  Graph graph;
  if (failed(resolve(scope, outputs, graph)))
    return failure();
  return graph;
}

} // namespace tensorc
