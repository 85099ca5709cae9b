#include "frontends/Onnx/Importer.h"

#include "frontends/Builder/Model/ModelBuilder.h"
#include "frontends/Onnx/GraphImporter.h"
#include "frontends/Onnx/OpTable.h"
#include "frontends/Onnx/Schema.h"

#include <onnx/onnx_pb.h>

namespace tensorc {

/// Writers spell an unknown size as a name, as nothing, as -1 or as 0. Only a list of integers is
/// taken at its word that it is empty, since its length decides a rank.
static Axis readAxis(const onnx::TensorShapeProto::Dimension &dimension, bool isIntegerList) {
  if (dimension.has_dim_value() && dimension.dim_value() >= (isIntegerList ? 0 : 1))
    return {.size = dimension.dim_value()};
  StringRef name = dimension.dim_param();
  bool isPlaceholder = llvm::is_contained<StringRef>({"?", "-1", "None"}, name);
  return {.name = isPlaceholder ? "" : name.str()};
}

static FailureOr<Port> readPort(Builder &b, const onnx::ValueInfoProto &input,
                                const ImportOptions &options) {
  std::string subject = "input '" + input.name() + "'";
  // A caller has no way to leave an optional input out.
  const onnx::TypeProto &type =
      input.type().has_optional_type() ? input.type().optional_type().elem_type() : input.type();
  if (type.has_sequence_type())
    return b.error(subject + " is a sequence, but a model's inputs must be tensors");
  if (!type.has_tensor_type())
    return b.error(subject + " is not declared as a dense tensor");
  llvm::Expected<Type> elementType =
      decodeElementType(type.tensor_type().elem_type(), *b.getContext());
  if (!elementType)
    return b.error(subject + ": " + toString(elementType.takeError()));
  if (!type.tensor_type().has_shape() && !options.shapes.contains(input.name()))
    return b.error(subject + " has no declared rank; give its shape, as in --shape " +
                   input.name() + "=batch,3");
  Port port{input.name(), *elementType};
  const auto &dimensions = type.tensor_type().shape().dim();
  for (const onnx::TensorShapeProto::Dimension &dimension : dimensions)
    port.axes.push_back(
        readAxis(dimension, dimensions.size() == 1 && elementType->isSignlessInteger(64)));
  return port;
}

static FailureOr<Tensors> importGraph(ModelBuilder &target, GraphImporter &importer,
                                      ArrayRef<std::string> names, const ImportOptions &options) {
  Builder &b = target.getBuilder();
  if (names.empty() || llvm::is_contained(names, ""))
    return b.error("the model has no outputs, or one without a name");
  FailureOr<Graph> graph = importer.resolveModel(names);
  if (failed(graph))
    return failure();
  // With `--output`, inputs that only the dropped part read go too.
  if (!options.outputs.empty())
    llvm::erase_if(graph->inputs, [](const Slot *slot) { return !slot->isUsed; });

  std::vector<Port> ports;
  for (const Slot *slot : graph->inputs) {
    auto isDeclaration = [&](const onnx::ValueInfoProto &info) {
      return info.name() == slot->name;
    };
    FailureOr<Port> port =
        readPort(b, *llvm::find_if(graph->proto->input(), isDeclaration), options);
    if (failed(port))
      return failure();
    ports.push_back(std::move(*port));
  }
  FailureOr<Tensors> tensors = target.addInputs(std::move(ports), options);
  if (failed(tensors))
    return failure();
  FailureOr<Data> results = Subgraph(importer, *graph)(Data(tensors->begin(), tensors->end()));
  if (failed(results))
    return failure();

  Tensors outputs;
  for (auto [name, result] : llvm::zip_equal(names, *results)) {
    if (!result.tensor)
      return b.error("output '" + name + "' is " +
                     (result.sequence ? "a sequence" : "an empty optional") +
                     ", but a model's outputs must be tensors");
    b.require(result.isPresent, "output '" + name + "' is an empty optional");
    outputs.push_back(*result.tensor);
  }
  return outputs;
}

OwningOpRef<ModuleOp> importOnnx(ModelFolder &folder, MLIRContext &context,
                                 const ImportOptions &options) {
  ModelBuilder target(context);
  Builder &b = target.getBuilder();
  onnx::ModelProto model;
  llvm::Expected<ModelFile> file = ModelFile::open(folder);
  if (llvm::Error error = file ? file->parse(model) : file.takeError()) {
    (void)b.error(toString(std::move(error)));
    return target.reportError();
  }
  std::vector<std::string> names = options.outputs;
  if (names.empty())
    for (const onnx::ValueInfoProto &output : model.graph().output())
      names.push_back(output.name());

  GraphImporter importer(b, *file, model);
  FailureOr<Tensors> outputs = importGraph(target, importer, names, options);
  return failed(outputs) || b.hasFailed() ? target.reportError() : target.finish(names, *outputs);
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
