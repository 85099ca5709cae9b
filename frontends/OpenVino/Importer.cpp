// From a network to a module: its inputs, outputs and states.
#include "frontends/OpenVino/Importer.h"

#include "frontends/Builder/Model/ModelBuilder.h"
#include "frontends/OpenVino/GraphImporter.h"
#include "frontends/OpenVino/Names.h"
#include "frontends/OpenVino/OpTable.h"
#include "frontends/OpenVino/Spelling.h"
#include "llvm/ADT/MapVector.h"

namespace tensorc {
using namespace openvino;

/// The layers that the importer handles by itself, with their first opsets.
static constexpr std::pair<StringLiteral, int64_t> terminals[] = {
    {"Assign", 3}, {"Parameter", 1}, {"Result", 1}};

/// The layers that `roots` need and that have no importer, by op and version.
using UnsupportedLayers =
    llvm::MapVector<std::pair<StringRef, int64_t>, SmallVector<const LayerRecord *>>;

static void findUnsupported(ArrayRef<const LayerRecord *> roots, UnsupportedLayers &found) {
  for (const LayerRecord *layer : schedule(roots)) {
    bool isTerminal = llvm::any_of(terminals, [&](auto op) { return layer->is(op.first); });
    if (!isTerminal && !OpTable::get().find(*layer))
      found[{layer->type, layer->opset}].push_back(layer);
    for (const std::unique_ptr<Graph> &body : llvm::make_second_range(layer->bodies))
      findUnsupported(body->findAll("Result"), found);
  }
}

namespace {

class NetworkImporter {
public:
  NetworkImporter(const Graph &graph, ModelFolder &folder, ModelBuilder &model)
      : graph(graph), model(model), b(model.getBuilder()), layers(b, folder) {}

  /// Returns null with an error in the builder.
  OwningOpRef<ModuleOp> import(const ImportOptions &options);

private:
  LogicalResult chooseOutputs(ArrayRef<std::string> requested);
  LogicalResult pairVariables();
  LogicalResult refuseUnsupported();
  LogicalResult describeParameter(const LayerRecord &parameter, const ImportOptions &options);
  LogicalResult describeVariable(const LayerRecord &read);
  LogicalResult checkAssigned(ArrayRef<Tensor> outputs);

  const Graph &graph;
  ModelBuilder &model;
  Builder &b;
  GraphImporter layers;

  /// The user's inputs and outputs come first, and then those of the states.
  std::vector<Port> inputs;
  SmallVector<Source> outputs;
  std::vector<std::string> outputNames;
  std::vector<State> states;
  /// The ReadValue of each state.
  SmallVector<const LayerRecord *> reads;
};

} // namespace

LogicalResult NetworkImporter::chooseOutputs(ArrayRef<std::string> requested) {
  for (const std::string &name : requested) {
    std::optional<Source> source = findTensor(graph, name);
    if (!source)
      return b.error("--output names '" + name + "', but no tensor or layer is called that");
    outputs.push_back(*source);
    outputNames.push_back(name);
  }
  if (!requested.empty())
    return success();
  for (const LayerRecord *result : graph.findAll("Result")) {
    std::string name = getOutputName(*result);
    outputs.push_back(result->inputs[0]);
    outputNames.push_back(llvm::is_contained(outputNames, name) ? result->name.str() : name);
  }
  return outputs.empty() ? b.error("the model has no Result layer") : success();
}

/// Makes a state of each ReadValue, whose output is what its Assign takes.
LogicalResult NetworkImporter::pairVariables() {
  auto getVariable = [&](const LayerRecord &layer) {
    layers.enter(layer);
    return Attributes(layer.xml.child("data"), b).string("variable_id").str();
  };
  reads = graph.findAll("ReadValue");
  for (const LayerRecord *read : reads) {
    std::string name = getVariable(*read);
    if (llvm::is_contained(llvm::map_range(states, std::mem_fn(&State::name)), name))
      return b.error("another ReadValue also reads the variable '" + name + "'");
    states.push_back({.name = name, .output = std::ssize(outputs)});
    outputs.push_back({read});
    outputNames.push_back(name + ".next");
  }
  for (const LayerRecord *assign : graph.findAll("Assign")) {
    std::string name = getVariable(*assign);
    auto state = llvm::find_if(states, [&](const State &state) { return state.name == name; });
    if (state == states.end())
      return b.error("no ReadValue reads the variable '" + name + "'");
    outputs[state->output] = assign->inputs[0];
  }
  return failure(b.hasFailed());
}

LogicalResult NetworkImporter::refuseUnsupported() {
  UnsupportedLayers found;
  findUnsupported(llvm::map_to_vector(outputs, std::mem_fn(&Source::layer)), found);
  if (found.empty())
    return success();
  InFlightDiagnostic error = emitError(b.getUnknownLoc(), "unsupported operators:");
  for (ArrayRef<const LayerRecord *> users : llvm::make_second_range(found)) {
    Diagnostic &note = error.attachNote() << users[0]->describe();
    if (users.size() > 1)
      note << ", and " << users.size() - 1 << " more";
  }
  return error;
}

LogicalResult NetworkImporter::describeParameter(const LayerRecord &parameter,
                                                 const ImportOptions &options) {
  layers.enter(parameter);
  Attributes data(parameter.xml.child("data"), b);
  std::string name = getInputName(parameter);
  FailureOr<Type> type = data.type("element_type");
  auto axes = parseShape(b, data.string("shape"));
  if (b.hasFailed())
    return failure();
  if (!*axes && !options.shapes.contains(name))
    return b.error("its rank is unknown; give one with --shape " + name + "=...");
  inputs.push_back({name, *type, axes->value_or(std::vector<Axis>())});
  return success();
}

/// Before opset 6, and where the variable leaves them open, the output port has the type and shape.
LogicalResult NetworkImporter::describeVariable(const LayerRecord &read) {
  layers.enter(read);
  Attributes data(read.xml.child("data"), b);
  StringRef typeName = data.string("variable_type", "dynamic");
  FailureOr<Type> type =
      parseElementType(b, typeName == "dynamic" ? Source{&read}.getDeclaredType() : typeName);
  auto axes = parseShape(b, data.string("variable_shape", "..."));
  if (succeeded(axes) && !*axes)
    axes = parseShape(b, Source{&read}.getDeclaredShape());
  if (b.hasFailed() || !*axes)
    return b.error("the variable's rank is unknown");

  State &state = states[llvm::find(reads, &read) - reads.begin()];
  state.input = std::ssize(inputs);
  inputs.push_back({state.name, *type, **axes});
  if (!read.inputs.empty()) {
    state.freshInput = inputs.size();
    inputs.push_back({state.name + ".fresh", b.getI1Type(), {}});
  }
  return success();
}

/// What a run assigns is the input of the next, so it must suit the variable.
LogicalResult NetworkImporter::checkAssigned(ArrayRef<Tensor> results) {
  for (auto [state, read] : llvm::zip_equal(states, reads)) {
    layers.enter(*read);
    const Tensor &stored = layers.variables[read].stored;
    const Tensor &assigned = results[state.output];
    if (assigned.elementType != stored.elementType || assigned.getRank() != stored.getRank())
      return b.error("the variable is " + getTypeName(stored.elementType) + toString(stored.shape) +
                     ", but is assigned " + getTypeName(assigned.elementType) +
                     toString(assigned.shape));
    for (auto [declared, size] : llvm::zip_equal(stored.shape, assigned.shape))
      if (declared.isConstant())
        b.requireEqual(declared, size, "the sizes of the variable and of what is assigned to it");
  }
  return failure(b.hasFailed());
}

OwningOpRef<ModuleOp> NetworkImporter::import(const ImportOptions &options) {
  if (failed(chooseOutputs(options.outputs)) || failed(pairVariables()) ||
      failed(refuseUnsupported()))
    return nullptr;

  // With --output, an input that nothing needs is dropped.
  SmallVector<const LayerRecord *> parameters = graph.findAll("Parameter");
  if (!options.outputs.empty()) {
    auto needed = schedule(llvm::map_to_vector(outputs, std::mem_fn(&Source::layer)));
    llvm::erase_if(parameters, [&](auto *layer) { return !llvm::is_contained(needed, layer); });
  }
  for (const LayerRecord *parameter : parameters)
    if (failed(describeParameter(*parameter, options)))
      return nullptr;
  for (const LayerRecord *read : reads)
    if (failed(describeVariable(*read)))
      return nullptr;

  b.setOrigin(b.getUnknownLoc(), "");
  FailureOr<Tensors> tensors = model.addInputs(inputs, options);
  if (failed(tensors))
    return nullptr;
  Arguments arguments;
  for (auto [parameter, tensor] : llvm::zip_first(parameters, *tensors))
    arguments[parameter] = tensor;
  for (auto [state, read] : llvm::zip_equal(states, reads)) {
    layers.variables[read].stored = (*tensors)[state.input];
    if (state.freshInput)
      layers.variables[read].isFresh = (*tensors)[*state.freshInput];
  }

  FailureOr<Tensors> results = layers.import(outputs, arguments);
  if (failed(results) || failed(checkAssigned(*results)))
    return nullptr;
  return model.finish(outputNames, *results, states);
}

OwningOpRef<ModuleOp> importOpenVino(ModelFolder &folder, MLIRContext &context,
                                     const ImportOptions &options) {
  ModelBuilder model(context);
  llvm::Expected<std::unique_ptr<Network>> network = Network::read(folder);
  if (!network) {
    (void)model.getBuilder().error(toString(network.takeError()));
    return model.reportError();
  }
  model.getBuilder().setNodeCount((*network)->getLayerCount());
  OwningOpRef<ModuleOp> module =
      NetworkImporter((*network)->getGraph(), folder, model).import(options);
  return module ? std::move(module) : model.reportError();
}

std::vector<std::pair<std::string, int64_t>> listOpenVinoOps() {
  std::vector<std::pair<std::string, int64_t>> ops(std::begin(terminals), std::end(terminals));
  for (const auto &versions : llvm::make_second_range(OpTable::get().getEntries()))
    ops.emplace_back(versions.begin()->second.name, versions.begin()->first);
  llvm::sort(ops);
  return ops;
}

} // namespace tensorc
