#include "frontends/OpenVino/Names.h"

namespace tensorc::openvino {

/// Of a tensor's several names, the one that its layer was named after, or else the least, which is
/// the one that OpenVINO reports.
static std::string pickName(ArrayRef<std::string> names, StringRef layerName) {
  StringRef stem = layerName.split("/sink_port_").first;
  return llvm::is_contained(names, stem) ? stem.str() : *llvm::min_element(names);
}

std::string getInputName(const LayerRecord &parameter) {
  std::vector<std::string> names = Source{&parameter}.getNames();
  return names.empty() ? parameter.name.str() : pickName(names, parameter.name);
}

/// What a tensor is called when it has no names.
static std::string getLayerBasedName(const Source &source) {
  std::string suffix = source.layer->outputs.size() > 1 ? "." + std::to_string(source.output) : "";
  return source.layer->name.str() + suffix;
}

std::string getOutputName(const LayerRecord &result) {
  std::vector<std::string> names = splitNames(result.xml.attribute("output_names").value());
  if (names.empty())
    names = result.inputs[0].getNames();
  return names.empty() ? getLayerBasedName(result.inputs[0]) : pickName(names, result.name);
}

std::optional<Source> findTensor(const Graph &graph, StringRef name) {
  for (const LayerRecord *result : graph.findAll("Result"))
    if (getOutputName(*result) == name)
      return result->inputs[0];
  std::optional<Source> byLayer;
  for (const LayerRecord &layer : graph.layers) {
    for (size_t output : llvm::seq(layer.outputs.size())) {
      Source source{&layer, output};
      if (llvm::is_contained(source.getNames(), name))
        return source;
      if (getLayerBasedName(source) == name)
        byLayer = source;
    }
  }
  return byLayer;
}

} // namespace tensorc::openvino
