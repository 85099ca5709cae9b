// The structure of an IR file: its layers, and the edges between them. No layer is interpreted
// here.
#pragma once

#include "compiler/Support/Llvm.h"
#include "frontends/Builder/Model/ModelFolder.h"
#include "llvm/Support/Error.h"

#include <deque>
#include <map>
#include <pugixml.hpp>
#include <string>
#include <vector>

namespace tensorc::openvino {

struct Graph;
struct LayerRecord;

/// One output of a layer.
struct Source {
  const LayerRecord *layer = nullptr;
  size_t output = 0;

  /// The tensor's names, of which there may be none.
  std::vector<std::string> getNames() const;
  /// What the file says that the tensor is. The shape is a list, as in an attribute.
  StringRef getDeclaredType() const;
  std::string getDeclaredShape() const;
};

struct LayerRecord {
  pugi::xml_node xml;
  int64_t id = 0;
  StringRef name;
  StringRef type;
  /// N for `version="opsetN"`, and 0 for any other version.
  int64_t opset = 0;
  /// Line of the file, from 1.
  int64_t line = 0;
  SmallVector<Source> inputs;
  SmallVector<pugi::xml_node, 1> outputs;
  /// By the name of their element, such as `then_body`.
  std::map<StringRef, std::unique_ptr<Graph>> bodies;

  bool is(StringRef wanted) const { return type.equals_insensitive(wanted); }
  /// Such as `Add, opset1, line 7`.
  std::string describeKind() const;
  /// How messages name the layer: `layer 'sum' (Add, opset1, line 7)`.
  std::string describe() const;
};

/// The model, or the body of a layer. It has no cycle, and an edge leads to each input. Each
/// Result and Assign has one input, and each Parameter and ReadValue one output.
struct Graph {
  /// In file order.
  std::deque<LayerRecord> layers;

  const LayerRecord *find(int64_t id) const;
  SmallVector<const LayerRecord *> findAll(StringRef type) const;

  /// By id.
  std::map<int64_t, size_t> positions;
};

/// `roots` and all that they depend on, each after its inputs. The order follows from the edges
/// alone, whatever the order of the file.
std::vector<const LayerRecord *> schedule(ArrayRef<const LayerRecord *> roots);

/// Splits a list of names at its commas, other than the escaped ones.
std::vector<std::string> splitNames(StringRef list);

/// A parsed `.xml` file. An error's message leaves out the file's name.
class Network {
public:
  static llvm::Expected<std::unique_ptr<Network>> read(ModelFolder &folder);

  int64_t getVersion() const { return version; }
  /// The release of OpenVINO that wrote the file, if it says.
  StringRef getProducer() const;
  const Graph &getGraph() const { return graph; }
  /// In bodies too.
  int64_t getLayerCount() const { return layerCount; }

private:
  llvm::Error parse(StringRef text);
  llvm::Error readGraph(pugi::xml_node xml, Graph &result, int depth);
  llvm::Error readLayer(pugi::xml_node xml, LayerRecord &layer, int depth);
  llvm::Error readEdge(pugi::xml_node xml, Graph &result) const;
  int64_t getLine(ptrdiff_t offset) const;
  llvm::Error errorAt(pugi::xml_node xml, const Twine &message) const;

  pugi::xml_document document;
  std::vector<ptrdiff_t> lineStarts;
  int64_t version = 0;
  int64_t layerCount = 0;
  Graph graph;
};

/// The value of an attribute, if it is there and is an integer.
std::optional<int64_t> readInteger(pugi::xml_node xml, const char *name);

} // namespace tensorc::openvino
