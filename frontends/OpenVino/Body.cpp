#include "frontends/OpenVino/Body.h"

namespace tensorc::openvino {

static std::optional<Slicing> readSlicing(const Attributes &entry, Builder &b) {
  if (!entry.has("axis"))
    return std::nullopt;
  Slicing slicing{entry.integer("axis"), entry.integer("start", 0), entry.integer("end", -1),
                  entry.integer("stride", 1), entry.integer("part_size", 1)};
  if (slicing.stride == 0 || slicing.stride < INT32_MIN || slicing.partSize < 1)
    (void)b.error("its port map has a stride of " + Twine(slicing.stride) + " and parts of size " +
                  Twine(slicing.partSize));
  return slicing;
}

FailureOr<Body> Body::read(Layer &layer, Builder &b, StringRef prefix) {
  const LayerRecord &record = layer.getRecord();
  auto graph = record.bodies.find((prefix + "body").str());
  if (graph == record.bodies.end())
    return b.error("it has no <" + prefix + "body>");
  auto findLayer = [&](const Attributes &entry, const char *name, StringRef type) {
    int64_t id = entry.integer(name);
    const LayerRecord *found = graph->second->find(id);
    if (!found || !found->is(type))
      (void)b.error("its body has no " + type + " with id " + Twine(id));
    return found;
  };

  Body body;
  pugi::xml_node portMap = record.xml.child((prefix + "port_map").str().c_str());
  for (pugi::xml_node xml : portMap.children("input")) {
    Attributes entry(xml, b);
    const LayerRecord *parameter = findLayer(entry, "internal_layer_id", "Parameter");
    int64_t port = entry.integer("external_port_id");
    if (entry.string("purpose", "") == "current_iteration")
      body.tripParameter = parameter;
    else if (port >= 0 && layer.hasInput(port))
      body.inputs.push_back({parameter, layer.input(port), readSlicing(entry, b)});
    else
      return b.error("its port map names input " + Twine(port) + ", which it lacks");
  }

  std::map<int64_t, Output> outputs;
  for (pugi::xml_node xml : portMap.children("output")) {
    Attributes entry(xml, b);
    const LayerRecord *result = findLayer(entry, "internal_layer_id", "Result");
    if (entry.string("purpose", "") == "execution_condition")
      body.conditionResult = result;
    if (int64_t port = entry.integer("external_port_id"); port >= 0)
      outputs[port] = {result, readSlicing(entry, b)};
  }
  llvm::append_range(body.outputs, llvm::make_second_range(outputs));
  if (outputs.size() != record.outputs.size())
    return b.error("its port map gives " + Twine(outputs.size()) + " outputs, but it has " +
                   Twine(record.outputs.size()));

  for (pugi::xml_node xml : record.xml.child("back_edges").children("edge")) {
    Attributes edge(xml, b);
    const LayerRecord *parameter = findLayer(edge, "to-layer", "Parameter");
    for (Input &input : body.inputs)
      if (input.parameter == parameter)
        input.fedBy = findLayer(edge, "from-layer", "Result");
  }
  if (b.hasFailed())
    return failure();
  return body;
}

} // namespace tensorc::openvino
