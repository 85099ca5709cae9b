#include "cli/Execute/Variants.h"

#include "cli/Driver/Frontends.h"
#include "cli/Driver/ShapeFlags.h"
#include "compiler/Emit/Emit.h"
#include "compiler/Emit/Forms.h"
#include "frontends/Onnx/Summary.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/FileSystem.h"

#include <deque>

using namespace tensorc;

/// The ports that a model's file declares, as a model that data can be matched with.
class Variants::Declared {
public:
  Declared(StringRef path, const CompileFlags &flags);

  /// The `--shape` flags for the given inputs. Without `lifts`, only those that give a rank.
  std::vector<std::string> findShapes(Reader read, bool lifts) const;

private:
  const tensorc_port *describe(const Port &port);
  /// Spells the axes of an input, or gives none if they serve as they are declared.
  std::optional<std::string> respell(const Port &port, const Array &given,
                                     llvm::StringMap<int64_t> &sizes, bool lifts) const;

  MLIRContext context{MLIRContext::Threading::DISABLED};
  ImportOptions options;
  bool isMapped;
  std::vector<Port> inputs, outputs;
  std::deque<tensorc_port> storage;
  std::vector<const tensorc_port *> inputPorts, outputPorts;
};

Variants::Declared::Declared(StringRef path, const CompileFlags &flags)
    : isMapped(!flags.batch.empty() || !flags.vmaps.empty()) {
  // Compiling will say what is wrong.
  ScopedDiagnosticHandler silence(&context, [](Diagnostic &) {});
  for (const std::string &dim : flags.dims)
    llvm::consumeError(parseDimFlag(dim, options));
  for (const std::string &shape : flags.shapes)
    llvm::consumeError(parseShapeFlag(shape, options));
  ModelSummary summary = summarizeOnnx(path, context).value_or(ModelSummary());
  inputs = summary.declared.inputs;
  llvm::append_range(inputs, summary.defaults);
  if (flags.outputs.empty())
    outputs = summary.declared.outputs;
  for (const std::string &name : flags.outputs)
    outputs.push_back({name});
  for (const Port &port : inputs)
    inputPorts.push_back(describe(port));
  for (const Port &port : outputs)
    outputPorts.push_back(describe(port));
}

const tensorc_port *Variants::Declared::describe(const Port &port) {
  tensorc_type type = port.elementType ? getAbiType(port.elementType).value_or(0) : 0;
  return &storage.emplace_back(tensorc_port{.struct_size = sizeof(tensorc_port),
                                            .name = port.name.c_str(),
                                            .type = type,
                                            .form = getAbiForm(port)});
}

std::optional<std::string> Variants::Declared::respell(const Port &port, const Array &given,
                                                       llvm::StringMap<int64_t> &sizes,
                                                       bool lifts) const {
  if (!port.isRanked && !port.hasDefault) {
    const Array &example = given.items.empty() ? given : given.items.front();
    size_t rank = example.isContainer() ? 0 : example.shape.size();
    return llvm::join(SmallVector<StringRef>(rank, "?"), ",");
  }
  if (!lifts || given.type == TENSORC_NONE || given.isContainer())
    return std::nullopt;
  if (port.hasDefault)
    return llvm::join(
        llvm::map_range(given.shape, [](int64_t size) { return std::to_string(size); }), ",");
  SmallVector<std::string> axes;
  bool differs = false;
  for (auto [axis, size] : llvm::zip(port.axes, given.shape)) {
    bool isLifted = !axis.name.empty() && !options.dims.contains(axis.name) &&
                    sizes.try_emplace(axis.name, size).first->second != size;
    differs |= isLifted;
    axes.push_back(spellAxis(isLifted ? Axis() : axis));
  }
  if (!differs || port.axes.size() != given.shape.size())
    return std::nullopt;
  return llvm::join(axes, ",");
}

std::vector<std::string> Variants::Declared::findShapes(Reader read, bool lifts) const {
  if (isMapped || (!lifts && llvm::all_of(inputs, std::mem_fn(&Port::isRanked))))
    return {};
  std::optional<std::vector<Array>> given =
      llvm::expectedToOptional(read({.struct_size = sizeof(tensorc_model),
                                     .input_count = inputs.size(),
                                     .inputs = inputPorts.data(),
                                     .output_count = outputs.size(),
                                     .outputs = outputPorts.data()}));
  std::vector<std::string> shapes;
  llvm::StringMap<int64_t> sizes;
  for (auto [port, value] : llvm::zip(inputs, given.value_or(std::vector<Array>())))
    if (!options.shapes.contains(port.name))
      if (std::optional<std::string> axes = respell(port, value, sizes, lifts))
        shapes.push_back(port.name + "=" + *axes);
  return shapes;
}

Variants::Variants(StringRef path, CompileFlags flags, int64_t threads, uint64_t seed)
    : path(path), flags(std::move(flags)), threads(threads), seed(seed) {
  if (getModelFormat(path) == ModelFormat::Onnx && llvm::sys::fs::is_regular_file(path))
    declared = std::make_unique<Declared>(path, this->flags);
}

Variants::~Variants() = default;

FailureOr<Session *> Variants::open(ArrayRef<std::string> shapes) {
  if (auto known = sessions.find(shapes); known != sessions.end())
    return &known->second;
  CompileFlags own = flags;
  llvm::append_range(own.shapes, shapes);
  FailureOr<const tensorc_model *> model = openModel(path, own);
  if (failed(model))
    return failure();
  Expected<Session> session = Session::create(**model, threads, seed);
  if (!session)
    return reportError(prefixError(path, session.takeError()));
  return &sessions.emplace(shapes, std::move(*session)).first->second;
}

FailureOr<Session *> Variants::select(Reader read) {
  if (!declared)
    return open();
  FailureOr<Session *> usual = open(declared->findShapes(read, /*lifts=*/false));
  if (failed(usual))
    return failure();
  if (auto inputs = llvm::expectedToOptional(read((*usual)->getModel())))
    if (!llvm::errorToBool(
            (*usual)->checkShapes(llvm::map_to_vector(*inputs, std::mem_fn(&Array::getView)))))
      return usual;
  return open(declared->findShapes(read, /*lifts=*/true));
}
