#include "frontends/OpenVino/Network.h"

#include "compiler/Support/Limits.h"
#include "frontends/Builder/Model/FileContents.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace tensorc::openvino {

using llvm::Error;

static Error layerError(const LayerRecord &layer, const Twine &message) {
  return llvm::createStringError(layer.describe() + ": " + message);
}

std::optional<int64_t> readInteger(pugi::xml_node xml, const char *name) {
  int64_t value = 0;
  if (StringRef(xml.attribute(name).value()).trim().getAsInteger(10, value))
    return std::nullopt;
  return value;
}

std::vector<std::string> splitNames(StringRef list) {
  std::vector<std::string> names(1);
  while (!list.empty()) {
    if (list.consume_front("\\,")) {
      names.back() += ',';
    } else if (list.consume_front(",")) {
      names.emplace_back();
    } else {
      names.back() += list.front();
      list = list.drop_front();
    }
  }
  std::erase(names, "");
  return names;
}

std::vector<std::string> Source::getNames() const {
  return splitNames(layer->outputs[output].attribute("names").value());
}

StringRef Source::getDeclaredType() const {
  return layer->outputs[output].attribute("precision").value();
}

std::string Source::getDeclaredShape() const {
  SmallVector<StringRef> sizes;
  for (pugi::xml_node dim : layer->outputs[output].children("dim"))
    sizes.emplace_back(dim.child_value());
  return llvm::join(sizes, ",");
}

std::string LayerRecord::describeKind() const {
  return llvm::formatv("{0}, {1}, line {2}", type, xml.attribute("version").as_string("no version"),
                       line);
}

std::string LayerRecord::describe() const {
  return llvm::formatv("layer '{0}' ({1})", name, describeKind());
}

const LayerRecord *Graph::find(int64_t id) const {
  auto found = positions.find(id);
  return found == positions.end() ? nullptr : &layers[found->second];
}

SmallVector<const LayerRecord *> Graph::findAll(StringRef type) const {
  SmallVector<const LayerRecord *> found;
  for (const LayerRecord &layer : layers)
    if (layer.is(type))
      found.push_back(&layer);
  return found;
}

/// Appends the layers to `order`, each after its inputs. Returns a layer on a cycle, or null.
/// A model may be far deeper than the stack, so this does not recurse.
static const LayerRecord *walkInputsFirst(ArrayRef<const LayerRecord *> roots,
                                          std::vector<const LayerRecord *> &order) {
  DenseMap<const LayerRecord *, bool> isFinished;
  std::vector<std::pair<const LayerRecord *, size_t>> path;
  for (const LayerRecord *root : roots) {
    if (isFinished.try_emplace(root, false).second)
      path.emplace_back(root, 0);
    while (!path.empty()) {
      auto &[layer, nextInput] = path.back();
      if (nextInput == layer->inputs.size()) {
        isFinished[layer] = true;
        order.push_back(layer);
        path.pop_back();
        continue;
      }
      const LayerRecord *producer = layer->inputs[nextInput++].layer;
      auto [entry, isNew] = isFinished.try_emplace(producer, false);
      if (isNew)
        path.emplace_back(producer, 0);
      else if (!entry->second)
        return producer;
    }
  }
  return nullptr;
}

std::vector<const LayerRecord *> schedule(ArrayRef<const LayerRecord *> roots) {
  std::vector<const LayerRecord *> order;
  walkInputsFirst(roots, order);
  return order;
}

llvm::Expected<std::unique_ptr<Network>> Network::read(ModelFolder &folder) {
  llvm::Expected<MappedFile> file = folder.mapModel();
  if (!file)
    return file.takeError();
  auto network = std::make_unique<Network>();
  if (Error error = network->parse(decodeText((*file)->getBuffer())))
    return error;
  return network;
}

StringRef Network::getProducer() const {
  return document.document_element()
      .child("rt_info")
      .child("Runtime_version")
      .attribute("value")
      .value();
}

Error Network::parse(StringRef text) {
  for (size_t end = text.find('\n'); end != StringRef::npos; end = text.find('\n', end + 1))
    lineStarts.push_back(static_cast<ptrdiff_t>(end) + 1);
  if (pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size()); !parsed)
    return llvm::createStringError("line " + Twine(getLine(parsed.offset)) +
                                   ": the XML is malformed or cut short: " + parsed.description());

  pugi::xml_node net = document.document_element();
  if (!StringRef(net.name()).equals_insensitive("net"))
    return errorAt(net,
                   "this is not OpenVINO IR: the root is <" + Twine(net.name()) + ">, not <net>");
  version = readInteger(net, "version").value_or(0);
  if (version != 10 && version != 11)
    return errorAt(net, "IR version '" + Twine(net.attribute("version").value()) +
                            "' is not supported, only 10 and 11; convert the model again with "
                            "a current OpenVINO");
  if (pugi::xml_node block = net.child("pre-process"); !block.first_child().empty())
    return errorAt(block, "a <pre-process> block is not supported; convert the model again with "
                          "a current OpenVINO, which writes it as layers");
  return readGraph(net, graph, 0);
}

Error Network::readGraph(pugi::xml_node xml, Graph &result, int depth) {
  if (depth > limits::nesting)
    return errorAt(xml, "bodies are nested more than " + Twine(limits::nesting) + " deep");
  for (pugi::xml_node element : xml.child("layers").children("layer")) {
    LayerRecord &layer = result.layers.emplace_back();
    if (Error error = readLayer(element, layer, depth))
      return error;
    if (const LayerRecord *other = result.find(layer.id))
      return layerError(layer, "its id " + Twine(layer.id) + " is also that of layer '" +
                                   other->name + "'");
    result.positions[layer.id] = result.layers.size() - 1;
  }
  for (pugi::xml_node edge : xml.child("edges").children("edge"))
    if (Error error = readEdge(edge, result))
      return error;

  std::vector<const LayerRecord *> all;
  for (const LayerRecord &layer : result.layers) {
    for (auto [index, source] : llvm::enumerate(layer.inputs))
      if (!source.layer)
        return layerError(layer, "no edge leads to its input " + Twine(index));
    all.push_back(&layer);
  }
  std::vector<const LayerRecord *> order;
  if (const LayerRecord *layer = walkInputsFirst(all, order))
    return layerError(*layer, "it depends on its own output: the edges form a cycle");
  return Error::success();
}

Error Network::readLayer(pugi::xml_node xml, LayerRecord &layer, int depth) {
  if (++layerCount > limits::nodes)
    return errorAt(xml, "the model has more than " + Twine(limits::nodes) + " layers");
  layer.xml = xml;
  layer.line = getLine(xml.offset_debug());
  layer.name = xml.attribute("name").value();
  layer.type = xml.attribute("type").value();
  if (StringRef opset = xml.attribute("version").value(); opset.consume_front("opset"))
    opset.getAsInteger(10, layer.opset);
  layer.id = readInteger(xml, "id").value_or(-1);
  if (layer.id < 0)
    return layerError(layer, "it has no valid id");

  auto inputs = xml.child("input").children("port");
  layer.inputs.resize(std::distance(inputs.begin(), inputs.end()));
  for (pugi::xml_node port : xml.child("output").children("port"))
    layer.outputs.push_back(port);
  if ((layer.is("Result") || layer.is("Assign")) && layer.inputs.size() != 1)
    return layerError(layer, "it has " + Twine(layer.inputs.size()) + " inputs, but takes 1");
  if ((layer.is("Parameter") || layer.is("ReadValue")) && layer.outputs.size() != 1)
    return layerError(layer, "it has " + Twine(layer.outputs.size()) + " outputs, but gives 1");
  for (const char *name : {"body", "then_body", "else_body"}) {
    if (pugi::xml_node body = xml.child(name)) {
      layer.bodies[name] = std::make_unique<Graph>();
      if (Error error = readGraph(body, *layer.bodies[name], depth + 1))
        return error;
    }
  }
  return Error::success();
}

/// A port's id is only a label. What counts is its position among the inputs or the outputs.
static std::optional<size_t> findPort(pugi::xml_node ports, std::optional<int64_t> id) {
  size_t position = 0;
  for (pugi::xml_node port : ports.children("port")) {
    if (id && readInteger(port, "id") == id)
      return position;
    ++position;
  }
  return std::nullopt;
}

Error Network::readEdge(pugi::xml_node xml, Graph &result) const {
  auto findLayer = [&](const char *end) { return result.find(readInteger(xml, end).value_or(-1)); };
  auto describe = [&](const LayerRecord *layer, const char *end) -> std::string {
    return layer ? llvm::formatv("layer '{0}'", layer->name).str()
                 : llvm::formatv("id '{0}', which no layer has", xml.attribute(end).value()).str();
  };
  const LayerRecord *from = findLayer("from-layer");
  const LayerRecord *to = findLayer("to-layer");
  auto edgeError = [&](const Twine &message) {
    return errorAt(xml, "the edge from " + describe(from, "from-layer") + " to " +
                            describe(to, "to-layer") + ": " + message);
  };
  if (!from || !to)
    return edgeError("it dangles");

  std::optional<size_t> output = findPort(from->xml.child("output"), readInteger(xml, "from-port"));
  if (!output)
    return edgeError("there is no output port '" + Twine(xml.attribute("from-port").value()) + "'");
  std::optional<size_t> input = findPort(to->xml.child("input"), readInteger(xml, "to-port"));
  if (!input)
    return edgeError("there is no input port '" + Twine(xml.attribute("to-port").value()) + "'");
  Source &source = result.layers[result.positions[to->id]].inputs[*input];
  if (source.layer)
    return edgeError("another edge leads to the same port");
  source = {from, *output};
  return Error::success();
}

int64_t Network::getLine(ptrdiff_t offset) const {
  return 1 + (llvm::upper_bound(lineStarts, offset) - lineStarts.begin());
}

Error Network::errorAt(pugi::xml_node xml, const Twine &message) const {
  return llvm::createStringError("line " + Twine(getLine(xml.offset_debug())) + ": " + message);
}

} // namespace tensorc::openvino
