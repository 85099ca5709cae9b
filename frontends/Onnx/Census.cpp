// Follows a model's bodies and calls before anything is imported, to list all the ops that are not
// supported, and to refuse at once a model that would expand past the limits.
#include "frontends/Onnx/GraphImporter.h"
#include "frontends/Onnx/OpTable.h"
#include "frontends/Onnx/Schema.h"

#include <onnx/onnx_pb.h>

namespace tensorc {

class GraphImporter::Census {
public:
  explicit Census(GraphImporter &importer) : importer(importer), b(importer.b) {}

  /// `depth` is the number of bodies and calls around `graph`.
  LogicalResult visit(const Graph &graph, int64_t depth);
  LogicalResult refuseUnsupported() const;
  /// With functions inlined.
  int64_t getNodeCount() const { return nodeCount; }

private:
  LogicalResult visitCall(const onnx::FunctionProto &function, const Step &caller, int64_t depth);

  GraphImporter &importer;
  Builder &b;
  int64_t nodeCount = 0;
  /// The nodes that a call of each function becomes. Empty while that function is being visited.
  std::map<const onnx::FunctionProto *, std::optional<int64_t>> functionSizes;
  /// The names of the nodes, by the description of their op.
  std::map<std::string, std::vector<std::string>> unsupported;
};

/// The inputs and the values of attributes that `step` has and `spec` does not support.
static SmallVector<std::string> listUnsupportedForms(const Step &step, const OpSpec &spec) {
  SmallVector<std::string> forms;
  for (auto [input, word] : llvm::zip(step.inputs, spec.signature))
    if (input && word.starts_with("!"))
      forms.push_back((" with the input '" + word.drop_front() + "'").str());
  for (const onnx::AttributeProto &attribute : step.proto->attribute())
    for (auto [name, value] : spec.fixedAttributes)
      if (attribute.name() == name && attribute.i() != value)
        forms.push_back((" with " + name + "=" + Twine(attribute.i())).str());
  return forms;
}

/// What is not supported about `step`, each as the words that follow the name of its op.
static SmallVector<std::string> listObstacles(const Step &step) {
  if (const OpTable::Entry *entry = OpTable::get().find(step.domain, step.opType, step.opset))
    return listUnsupportedForms(step, entry->spec);
  if ((step.domain.empty() && step.opType == "If") || hasFunctionBody(step))
    return {};
  if (step.domain == "com.microsoft.nchwc")
    return {" (a layout for one CPU: use the original file, or save it again with "
            "ORT_ENABLE_EXTENDED)"};
  if (OpTable::get().find(step.domain, step.opType, INT64_MAX))
    return {" (in opset " + std::to_string(step.opset) + ")"};
  return {""};
}

LogicalResult GraphImporter::Census::visitCall(const onnx::FunctionProto &function,
                                               const Step &caller, int64_t depth) {
  auto [entry, isNew] = functionSizes.try_emplace(&function);
  std::optional<int64_t> &size = entry->second;
  if (size) {
    nodeCount += *size;
    return success();
  }
  caller.setAsOrigin(b);
  if (!isNew)
    return b.error("the function '" + function.name() + "' calls itself");
  int64_t before = nodeCount;
  onnx::GraphProto storage;
  FailureOr<Graph> body = importer.instantiate(function, caller, storage);
  if (failed(body) || failed(visit(*body, depth + 1)))
    return failure();
  size = nodeCount - before;
  return success();
}

LogicalResult GraphImporter::Census::visit(const Graph &graph, int64_t depth) {
  if (failed(importer.checkNesting(depth)))
    return failure();
  for (const Step &step : graph.steps) {
    for (const Graph &subgraph : llvm::make_second_range(step.subgraphs)) {
      step.setAsOrigin(b);
      if (failed(visit(subgraph, depth + 1)))
        return failure();
    }
    const onnx::FunctionProto *function = importer.findLocalFunction(step);
    if (function && failed(visitCall(*function, step, depth)))
      return failure();
    if (!function)
      for (const std::string &obstacle : listObstacles(step))
        unsupported[(step.domain + (step.domain.empty() ? "" : ".") + step.opType + obstacle).str()]
            .push_back(step.name);
    if (++nodeCount > limits::nodes) {
      b.setOrigin(b.getUnknownLoc(), "");
      return b.error("with its functions inlined, the model has more than " + Twine(limits::nodes) +
                     " nodes");
    }
  }
  return success();
}

LogicalResult GraphImporter::Census::refuseUnsupported() const {
  if (unsupported.empty())
    return success();
  InFlightDiagnostic error = emitError(b.getUnknownLoc());
  error << (unsupported.size() == 1 ? "this operator is" : "these operators are")
        << " not supported:";
  for (const auto &[op, nodes] : unsupported) {
    Diagnostic &note = error.attachNote() << op << ", in node '" << nodes.front() << "'";
    if (nodes.size() > 1)
      note << " and " << nodes.size() - 1 << " more";
  }
  return error;
}

static LogicalResult checkOpset(Builder &b, StringRef domain, int64_t version) {
  if (!normalizeDomain(domain).empty() || version <= getNewestOpset())
    return success();
  return b.error("the model uses opset " + Twine(version) + ", but the newest supported is " +
                 Twine(getNewestOpset()));
}

FailureOr<Graph> GraphImporter::resolveModel(ArrayRef<std::string> outputs) {
  if (opsets.empty())
    return b.error("the model names no opset; it may be truncated");
  auto imports = llvm::to_vector(llvm::make_pointer_range(model.opset_import()));
  for (const onnx::FunctionProto &function : model.functions())
    llvm::append_range(imports, llvm::make_pointer_range(function.opset_import()));
  for (const onnx::OperatorSetIdProto *opset : imports)
    if (failed(checkOpset(b, opset->domain(), opset->version())))
      return failure();

  FailureOr<Graph> graph = resolver.resolve(model.graph(), outputs, opsets);
  Census census(*this);
  if (failed(graph) || failed(census.visit(*graph, /*depth=*/0)))
    return failure();
  b.setOrigin(b.getUnknownLoc(), "");
  nodeCount = census.getNodeCount();
  b.setNodeCount(nodeCount);
  return failed(census.refuseUnsupported()) ? FailureOr<Graph>() : graph;
}

} // namespace tensorc
