// Describes an IR file without importing it.
#include "frontends/Builder/Core/TensorLimits.h"
#include "frontends/Builder/Model/ModelBuilder.h"
#include "frontends/OpenVino/Importer.h"
#include "frontends/OpenVino/Layer.h"
#include "frontends/OpenVino/Names.h"
#include "frontends/OpenVino/Spelling.h"

namespace tensorc {
using namespace openvino;

static void countLayers(const Graph &graph, Builder &b, ModelSummary &summary) {
  for (const LayerRecord &layer : graph.layers) {
    if (layer.is("Const")) {
      Attributes data(layer.xml.child("data"), b);
      llvm::Expected<int64_t> count = countElements(data.integers("shape"), b.getI8Type());
      summary.addParameters(llvm::expectedToOptional(std::move(count)).value_or(0),
                            data.integer("size"));
    } else if (!layer.is("Parameter") && !layer.is("Result")) {
      ++summary.opCounts[layer.type.str()];
    }
    for (const std::unique_ptr<Graph> &body : llvm::make_second_range(layer.bodies))
      countLayers(*body, b, summary);
  }
}

static Port describePort(Builder &b, std::string name, const Source &source) {
  auto axes = parseShape(b, source.getDeclaredShape()).value_or(std::nullopt);
  return {std::move(name), parseElementType(b, source.getDeclaredType()).value_or(Type()),
          axes.value_or(std::vector<Axis>())};
}

FailureOr<ModelSummary> summarizeOpenVino(StringRef path, MLIRContext &context) {
  ModelFolder folder(path);
  llvm::Expected<std::unique_ptr<Network>> network = Network::read(folder);
  if (!network)
    return emitError(UnknownLoc::get(&context)) << toString(network.takeError());
  ModelSummary summary{.format =
                           "OpenVINO IR, version " + std::to_string((*network)->getVersion())};
  if (StringRef release = (*network)->getProducer(); !release.empty())
    summary.producer = "OpenVINO " + release.split('-').first.str();

  // What cannot be read is left out, so the builder's errors go unreported.
  ModelBuilder scratch(context);
  Builder &b = scratch.getBuilder();
  const Graph &graph = (*network)->getGraph();
  countLayers(graph, b, summary);
  for (const LayerRecord *parameter : graph.findAll("Parameter"))
    summary.declared.inputs.push_back(describePort(b, getInputName(*parameter), {parameter}));
  for (const LayerRecord *result : graph.findAll("Result"))
    summary.declared.outputs.push_back(describePort(b, getOutputName(*result), result->inputs[0]));
  return summary;
}

} // namespace tensorc
