// Functions, both the model's own and those that define ONNX's ops, are imported in place. This
// file also follows the model's calls to find the ops that nothing can import.
#include "frontends/Onnx/GraphImporter.h"
#include "frontends/Onnx/OpTable.h"
#include "frontends/Onnx/Schema.h"
#include "llvm/Support/SaveAndRestore.h"

#include <onnx/onnx_pb.h>

namespace tensorc {

/// A function that calls itself gets this deep.
static constexpr size_t callDepthLimit = 100;

const onnx::FunctionProto *GraphImporter::findLocalFunction(const Step &step) const {
  for (const onnx::FunctionProto &function : model.functions())
    if (function.name() == step.opType && normalizeDomain(function.domain()) == step.domain &&
        function.overload() == step.proto->overload())
      return &function;
  return nullptr;
}

using Attributes = llvm::StringMap<const onnx::AttributeProto *>;

/// Replaces each reference to an attribute of the caller by its value, or drops it if there is
/// none.
static void bindAttributes(onnx::GraphProto &graph, const Attributes &values, StringRef prefix) {
  for (onnx::NodeProto &node : *graph.mutable_node()) {
    bool isNamed = !node.name().empty() || node.output().empty();
    node.set_name((prefix + "/" + (isNamed ? node.name() : node.output(0))).str());
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> attributes;
    attributes.Swap(node.mutable_attribute());
    for (onnx::AttributeProto &attribute : attributes) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g())
          bindAttributes(*attribute.mutable_g(), values, prefix);
        *node.add_attribute() = std::move(attribute);
      } else if (const onnx::AttributeProto *value = values.lookup(attribute.ref_attr_name())) {
        (*node.add_attribute() = *value).set_name(attribute.name());
      }
    }
  }
}

FailureOr<Graph> GraphImporter::instantiate(const onnx::FunctionProto &function, const Step &caller,
                                            onnx::GraphProto &storage) {
  if (callers.size() > callDepthLimit)
    return b.error("the function '" + function.name() + "' calls itself");
  if (std::ssize(caller.outputs) > function.output_size() ||
      (findLocalFunction(caller) && std::ssize(caller.inputs) > function.input_size()))
    return b.error("the function takes " + Twine(function.input_size()) + " inputs and gives " +
                   Twine(function.output_size()) + " outputs");
  Attributes values;
  for (const auto *list : {&function.attribute_proto(), &caller.proto->attribute()})
    for (const onnx::AttributeProto &attribute : *list)
      values[attribute.name()] = &attribute;
  *storage.mutable_node() = function.node();
  bindAttributes(storage, values, StringRef(caller.name).take_back(200));
  for (const std::string &name : function.input())
    storage.add_input()->set_name(name);

  SmallVector<std::string> outputs;
  for (auto [slot, name] : llvm::zip(caller.outputs, function.output()))
    outputs.push_back(slot && slot->isUsed ? name : "");
  Opsets own = opsets;
  for (const onnx::OperatorSetIdProto &opset : function.opset_import())
    own[normalizeDomain(opset.domain()).str()] = opset.version();
  return resolver.resolve(storage, outputs, own);
}

FailureOr<Data> GraphImporter::callFunction(const onnx::FunctionProto &function, const Step &caller,
                                            ArrayRef<const Datum *> inputs) {
  llvm::SaveAndRestore stack(callers);
  callers.push_back(&caller);
  onnx::GraphProto storage;
  FailureOr<Graph> graph = instantiate(function, caller, storage);
  if (failed(graph))
    return failure();
  return call(*graph, inputs);
}

struct GraphImporter::Census {
  /// The names of the nodes, by the description of their op.
  std::map<std::string, std::vector<std::string>> unsupported;
  DenseSet<const onnx::FunctionProto *> visited;
};

static std::string describeUnsupported(const Step &step) {
  std::string name = (step.domain + (step.domain.empty() ? "" : ".") + step.opType).str();
  if (step.opset == 0)
    return name + " (the model imports no opset of its domain)";
  if (OpTable::get().find(step.domain, step.opType, INT64_MAX))
    return name + " (in opset " + std::to_string(step.opset) + ")";
  return name;
}

LogicalResult GraphImporter::findUnsupportedOps(const Graph &graph, Census &census) {
  for (const Step &step : graph.steps) {
    for (const Graph &subgraph : llvm::make_second_range(step.subgraphs))
      if (failed(findUnsupportedOps(subgraph, census)))
        return failure();
    if (const onnx::FunctionProto *function = findLocalFunction(step)) {
      if (!census.visited.insert(function).second)
        continue;
      step.setAsOrigin(b);
      onnx::GraphProto storage;
      FailureOr<Graph> body = instantiate(*function, step, storage);
      if (failed(body) || failed(findUnsupportedOps(*body, census)))
        return failure();
    } else if (!OpTable::get().find(step.domain, step.opType, step.opset) &&
               !(step.domain.empty() && (step.opType == "If" || hasFunctionBody(step)))) {
      census.unsupported[describeUnsupported(step)].push_back(step.name);
    }
  }
  return success();
}

FailureOr<Graph> GraphImporter::resolveModel(ArrayRef<std::string> outputs) {
  if (opsets.empty())
    return b.error("the model names no opset; it may be truncated");
  if (auto opset = opsets.find(""); opset != opsets.end() && opset->second > getNewestOpset())
    return b.error("the model uses opset " + Twine(opset->second) +
                   ", but the newest supported is " + Twine(getNewestOpset()));
  FailureOr<Graph> graph = resolver.resolve(model.graph(), outputs, opsets);
  Census census;
  if (failed(graph) || failed(findUnsupportedOps(*graph, census)))
    return failure();
  b.setOrigin(b.getUnknownLoc(), "");
  if (census.unsupported.empty())
    return graph;

  std::string message = census.unsupported.size() == 1 ? "this operator is not supported:"
                                                       : "these operators are not supported:";
  for (const auto &[op, nodes] : census.unsupported) {
    message += "\n  " + op + ", in node '" + nodes.front() + "'";
    if (nodes.size() > 1)
      message += " and " + std::to_string(nodes.size() - 1) + " more";
  }
  return b.error(message);
}

} // namespace tensorc
