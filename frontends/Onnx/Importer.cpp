// Imports a whole model. Its declarations are only hints, so trial imports first find what they
// leave open: the ranks of inputs that have none, and which axes that share a name are one size.
#include "frontends/Onnx/Importer.h"

#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Model/ModelBuilder.h"
#include "frontends/Builder/Model/Ties.h"
#include "frontends/Onnx/Declarations.h"
#include "frontends/Onnx/Decoder.h"
#include "frontends/Onnx/GraphImporter.h"
#include "frontends/Onnx/OpTable.h"
#include "frontends/Onnx/Schema.h"

#include <numeric>
#include <onnx/onnx_pb.h>

namespace tensorc {

namespace {
/// What every attempt starts from.
struct Source {
  MLIRContext &context;
  ModelFile &file;
  const onnx::ModelProto &model;
  const ImportOptions &options;
  /// As they are declared, or with just a name.
  std::vector<Port> outputs;
};

/// One import of the model, into a module of its own.
class Attempt {
public:
  explicit Attempt(const Source &source)
      : target(source.context), b(target.getBuilder()), importer(b, source.file, source.model),
        source(source) {
    b.canFork = true;
  }

  /// Call this first.
  LogicalResult resolve();
  /// Whether the graph, or the part of it that the defaults reach, is cheap to compile twice.
  bool isSmall() const;
  bool hasLateDefaults() const;
  /// The inputs that a caller must give, as the options change them.
  FailureOr<std::vector<Port>> readInputs();
  /// The inputs whose defaults are worth letting a caller replace at run time.
  std::vector<Port> readDefaults() const;

  /// Trials. The first imports only the nodes that need no input whose rank is open. The second
  /// fails if the names had best be taken as they are declared.
  bool fitsRanks(std::vector<Port> ports);
  bool findTies(std::vector<Port> ports, Ties &ties);

  OwningOpRef<ModuleOp> import(std::vector<Port> ports);
  /// Imports the graph for runs that keep to the hints, and again for all others. Of a large
  /// graph, that is only the part that the defaults reach.
  OwningOpRef<ModuleOp> importTwice(std::vector<Port> ports, const Ties &ties);

  ModelBuilder target;
  Builder &b;
  GraphImporter importer;

private:
  const onnx::ValueInfoProto &findDeclaration(const Slot &slot) const;
  OwningOpRef<ModuleOp> finish(const FailureOr<Data> &outputs);

  const Source &source;
  Graph graph;
};
} // namespace

LogicalResult Attempt::resolve() {
  auto names = llvm::map_to_vector(source.outputs, std::mem_fn(&Port::name));
  if (names.empty() || llvm::is_contained(names, ""))
    return b.error("the model has no outputs, or one without a name");
  FailureOr<Graph> resolved = importer.resolveModel(names);
  if (failed(resolved))
    return failure();
  graph = std::move(*resolved);
  // With `--output`, inputs that only the dropped part read go too.
  if (!source.options.outputs.empty())
    llvm::erase_if(graph.inputs, [](const Slot *slot) { return !slot->isUsed; });
  // With `--shape`, an input does without its default.
  llvm::erase_if(graph.defaulted, [&](Slot *slot) {
    bool isGiven = source.options.shapes.contains(slot->name.str());
    if (isGiven)
      graph.inputs.push_back(slot);
    return isGiven;
  });
  return success();
}

/// The nodes that depend on none of `seeds`, and the others. The first part gives what the second
/// reads of it, and the second gives the graph's outputs.
static std::pair<Graph, Graph> splitGraph(const Graph &graph, ArrayRef<Slot *> seeds) {
  DenseSet<Slot *> reached(llvm::from_range, seeds);
  DenseSet<Slot *> read(llvm::from_range, graph.outputs);
  Graph before{.proto = graph.proto, .inputs = graph.inputs};
  Graph after{.proto = graph.proto, .outputs = graph.outputs};
  for (const Step &step : graph.steps) {
    bool depends = llvm::any_of(step.reads, [&](Slot *slot) { return reached.contains(slot); });
    (depends ? after : before).steps.push_back(step);
    if (depends) {
      reached.insert_range(step.outputs);
      read.insert_range(step.reads);
    }
  }
  for (const Step &step : before.steps)
    llvm::copy_if(step.outputs, std::back_inserter(before.outputs),
                  [&](Slot *slot) { return slot && read.contains(slot); });
  return {std::move(before), std::move(after)};
}

static bool isCheapToCompile(const Graph &graph) {
  constexpr double mostWeights = 1 << 18;
  int64_t nodes = 0;
  double weights = 0;
  DenseSet<const Slot *> counted;
  for (SmallVector<const Graph *> pending{&graph}; !pending.empty();) {
    for (const Step &step : pending.pop_back_val()->steps) {
      ++nodes;
      for (const Graph &body : llvm::make_second_range(step.subgraphs))
        pending.push_back(&body);
      for (const Slot *slot : step.reads)
        if (slot->initializer && counted.insert(slot).second)
          weights += std::accumulate(slot->initializer->dims().begin(),
                                     slot->initializer->dims().end(), 1.0, std::multiplies());
    }
  }
  return nodes <= limits::nodesCompiledTwice && weights <= mostWeights;
}

bool Attempt::isSmall() const {
  return importer.getNodeCount() <= limits::nodesCompiledTwice && isCheapToCompile(graph);
}

bool Attempt::hasLateDefaults() const {
  return !graph.defaulted.empty() && isCheapToCompile(splitGraph(graph, graph.defaulted).second);
}

const onnx::ValueInfoProto &Attempt::findDeclaration(const Slot &slot) const {
  return *llvm::find_if(graph.proto->input(), [&](const auto &x) { return x.name() == slot.name; });
}

FailureOr<std::vector<Port>> Attempt::readInputs() {
  std::vector<Port> ports;
  for (const Slot *slot : graph.inputs) {
    Port &port = ports.emplace_back();
    if (llvm::Error error = readDeclaration(findDeclaration(*slot), source.context, port))
      return b.error("input '" + port.name + "': " + toString(std::move(error)));
    if (port.isSequence && port.keyType)
      return b.error("input '" + port.name + "' is a sequence of maps, which no operator takes");
    port.isOptional &= !source.options.isMapped;
  }
  if (failed(target.applyOptions(ports, source.options)))
    return failure();
  // No size of an input that is left out is that of another.
  int64_t group = 0;
  for (Port &port : llvm::make_filter_range(ports, std::mem_fn(&Port::isOptional)))
    for (Axis &axis : port.axes)
      axis.group = --group;
  return ports;
}

std::vector<Port> Attempt::readDefaults() const {
  // A file with a larger one lists its weights as inputs, and its library should hold them once.
  constexpr int64_t mostBytes = 1024;
  if (source.model.ir_version() < firstVersionWithDefaults)
    return {};
  std::vector<Port> ports;
  for (const Slot *slot : graph.defaulted) {
    Port port = skimDeclaration(findDeclaration(*slot), source.context);
    if (!slot->initializer || !port.elementType || !port.isPlain())
      return {};
    auto data = llvm::expectedToOptional(source.file.read(*slot->initializer, source.context));
    if (!data || std::ssize(data->bytes) > mostBytes)
      return {};
    port.axes.resize(data->shape.size());
    for (Axis &axis : port.axes)
      axis.name.clear();
    port.isRanked = port.isOptional = port.hasDefault = true;
    ports.push_back(port);
  }
  return ports;
}

bool Attempt::fitsRanks(std::vector<Port> ports) {
  importer.skipWeights();
  SmallVector<Slot *> open;
  for (auto [slot, port] : llvm::zip_equal(graph.inputs, ports))
    if (!port.isRanked)
      open.push_back(slot);
  Graph part = splitGraph(graph, open).first;
  FailureOr<Data> inputs = target.addInputs(std::move(ports));
  return succeeded(inputs) && succeeded(importer.callModel(part, *inputs, /*padsOutputs=*/true));
}

/// The sizes in an operand on which a node's code may depend: none that it concatenates.
static Shape getComparedSizes(const Builder &b, const Step &step, const Tensor &operand) {
  Shape sizes = operand.shape;
  for (const onnx::AttributeProto &attribute : step.proto->attribute())
    if (step.opType == "Concat" && attribute.name() == "axis" &&
        attribute.i() >= -operand.getRank() && attribute.i() < operand.getRank())
      sizes[(attribute.i() + operand.getRank()) % operand.getRank()] = 0;
  if (operand.elements && step.opType != "Concat")
    llvm::append_range(sizes, *operand.elements);
  for (Dim &size : sizes)
    size = b.simplify(size);
  return sizes;
}

bool Attempt::findTies(std::vector<Port> ports, Ties &ties) {
  importer.skipWeights();
  ties.loosenAll(ports);
  FailureOr<Data> inputs = target.addInputs(ports);
  if (failed(inputs))
    return false;
  // Axes stay apart only if no node but a product brings them together, as for a text and the
  // images that it is compared with. A small model ties them only where a cache may depend on it.
  ties.tieSiblings(ports);
  importer.onNode = [&, isSmall = isSmall()](const Step &step, ArrayRef<const Datum *> operands) {
    bool isProduct = llvm::is_contained({"MatMul", "Gemm", "Einsum"}, step.opType);
    if (isSmall ? step.opType != "Concat" && !step.opType.contains("Attention") : isProduct)
      return success();
    Shape earlier;
    for (const Datum *operand : operands) {
      Shape sizes =
          operand && operand->tensor ? getComparedSizes(b, step, *operand->tensor) : Shape();
      llvm::erase_if(sizes, std::mem_fn(&Dim::isConstant));
      if (!earlier.empty() && !sizes.empty())
        ties.tieAcross(b, earlier, sizes);
      llvm::append_range(earlier, sizes);
    }
    return failure(!isSmall && ties.isComplete());
  };
  ties.watch(b, *inputs);
  if (failed(importer.callModel(graph, *inputs, /*padsOutputs=*/true)))
    return false;
  ties.conclude(b);
  return true;
}

OwningOpRef<ModuleOp> Attempt::finish(const FailureOr<Data> &outputs) {
  return failed(outputs) || b.hasFailed() ? nullptr : target.finish(source.outputs, *outputs);
}

OwningOpRef<ModuleOp> Attempt::import(std::vector<Port> ports) {
  FailureOr<Data> inputs = target.addInputs(std::move(ports));
  if (failed(inputs))
    return nullptr;
  return finish(importer.callModel(graph, *inputs, !source.options.isMapped));
}

OwningOpRef<ModuleOp> Attempt::importTwice(std::vector<Port> ports, const Ties &ties) {
  FailureOr<Data> inputs = target.addInputs(std::move(ports));
  if (failed(inputs))
    return nullptr;
  ArrayRef<Datum> replacements = ArrayRef(*inputs).drop_front(graph.inputs.size());
  Condition isUsual = ties.findAgreement(*inputs);
  for (const Datum &replacement : replacements)
    isUsual = both(isUsual, !replacement.isPresent);

  auto [once, twice] = isSmall() ? std::pair(Graph(), graph) : splitGraph(graph, graph.defaulted);
  if (failed(importer.callModel(once, *inputs, /*padsOutputs=*/false)))
    return nullptr;
  auto importRest = [&, &rest = twice] {
    return importer.callModel(rest, *inputs, /*padsOutputs=*/true);
  };
  auto importGraph = [&](bool keepsHints) -> FailureOr<Data> {
    if (keepsHints)
      return importRest();
    for (auto [slot, given] : llvm::zip(graph.defaulted, replacements)) {
      FailureOr<Data> value = branch(b, given.isPresent, [&](bool isGiven) -> FailureOr<Data> {
        FailureOr<Tensor> tensor =
            isGiven ? *given.tensor : importer.importTensor(*slot->initializer, slot->name);
        return failed(tensor) ? FailureOr<Data>() : Data{*tensor};
      });
      if (failed(value))
        return failure();
      slot->datum = value->front();
    }
    return importRest();
  };
  return finish(
      branch(b, isUsual, importGraph, nullptr, SmallVector<bool>(source.outputs.size(), true)));
}

/// Gives each input without a declared shape the only rank at which the nodes that it reaches can
/// be imported.
static LogicalResult inferRanks(const Source &source, Builder &b, std::vector<Port> &ports) {
  constexpr size_t highestRankTried = 8;
  auto findRanks = [&](size_t index) {
    SmallVector<size_t> ranks;
    for (size_t rank = 0; rank <= highestRankTried && ranks.size() < 2; ++rank) {
      std::vector<Port> guess = ports;
      guess[index].isRanked = true;
      guess[index].axes.resize(rank);
      if (Attempt trial(source); succeeded(trial.resolve()) && trial.fitsRanks(std::move(guess)))
        ranks.push_back(rank);
    }
    return ranks;
  };
  for (bool hasLearnt = true; std::exchange(hasLearnt, false);) {
    for (auto [index, port] : llvm::enumerate(ports)) {
      if (port.isRanked)
        continue;
      if (SmallVector<size_t> ranks = findRanks(index); ranks.size() == 1) {
        port.axes.resize(ranks.front());
        port.isRanked = hasLearnt = true;
      }
    }
  }
  for (const Port &port : ports)
    if (!port.isRanked)
      return b.error("input '" + port.name + "' has no declared rank, and its uses do not settle " +
                     "one; give its shape, as in --shape " + port.name + "=batch,3");
  return success();
}

/// Null if the model is no better for it, or will not import so.
static OwningOpRef<ModuleOp> importLoosely(const Source &source, const Attempt &plain,
                                           std::vector<Port> ports) {
  Ties ties(ports, source.options);
  if (!ties.isEmpty())
    if (Attempt trial(source); failed(trial.resolve()) || !trial.findTies(ports, ties))
      ties = Ties({}, source.options);
  ties.apply(ports);

  std::vector<Port> loose = ports;
  if (plain.isSmall())
    ties.loosenBroadcasts(loose);
  if (plain.isSmall() || plain.hasLateDefaults())
    llvm::append_range(loose, plain.readDefaults());
  if ((plain.isSmall() && ties.hasLooseTies()) || loose.size() > ports.size())
    if (Attempt twice(source); succeeded(twice.resolve()))
      if (OwningOpRef<ModuleOp> module = twice.importTwice(std::move(loose), ties))
        return module;
  auto hasGroups = [](const Port &port) {
    return llvm::any_of(port.axes, [](const Axis &axis) { return axis.group > 0; });
  };
  if (llvm::none_of(ports, hasGroups))
    return nullptr;
  Attempt apart(source);
  return failed(apart.resolve()) ? nullptr : apart.import(std::move(ports));
}

static OwningOpRef<ModuleOp> importModel(const Source &source) {
  Attempt plain(source);
  if (failed(plain.resolve()))
    return plain.target.reportError();
  FailureOr<std::vector<Port>> ports = plain.readInputs();
  if (failed(ports) || failed(inferRanks(source, plain.b, *ports)))
    return plain.target.reportError();
  OwningOpRef<ModuleOp> module;
  if (!source.options.isMapped)
    module = importLoosely(source, plain, *ports);
  if (module || (module = plain.import(*ports)))
    return module;
  if (!plain.importer.hasForked())
    return plain.target.reportError();
  // Without forks, the ranks are those of the usual case, and a run that departs from it fails.
  Attempt usual(source);
  usual.b.canFork = false;
  if (succeeded(usual.resolve()) && (module = usual.import(*ports)))
    return module;
  return usual.target.reportError();
}

OwningOpRef<ModuleOp> importOnnx(ModelFolder &folder, MLIRContext &context,
                                 const ImportOptions &options) {
  onnx::ModelProto model;
  llvm::Expected<ModelFile> file = ModelFile::open(folder);
  std::vector<StatePair> states;
  llvm::Error error = file ? file->parse(model) : file.takeError();
  if (!error && options.keepsLastLogits)
    error = keepLastLogits(model);
  if (!error && options.isStateful)
    error = makeStateful(model).moveInto(states);
  if (error) {
    emitError(UnknownLoc::get(&context)) << toString(std::move(error));
    return nullptr;
  }
  Source source{context, *file, model, options};
  for (const std::string &name : options.outputs)
    source.outputs.push_back({name});
  if (options.outputs.empty())
    for (const onnx::ValueInfoProto &output : model.graph().output())
      source.outputs.push_back(skimDeclaration(output, context));
  for (Port &output : source.outputs)
    output.isOptional &= !options.isMapped;
  OwningOpRef<ModuleOp> module = importModel(source);
  return module && succeeded(declareStates(*module, states)) ? std::move(module) : nullptr;
}

std::vector<SupportedOp> listOnnxOps() {
  std::map<std::pair<std::string, std::string>, SupportedOp> ops;
  for (const auto &[key, since] : listFunctionOps())
    ops[key] = {key.first, key.second, since, /*isExpanded=*/true};
  for (const auto &[key, versions] : OpTable::get().getEntries())
    ops[key] = {key.first, key.second, versions.begin()->first};
  ops[{"", "If"}] = {"", "If", 1};
  auto sorted = llvm::make_second_range(ops);
  return {sorted.begin(), sorted.end()};
}

} // namespace tensorc
