// The messages are written with protozero, because a second protobuf library could clash with the
// one that the host program has.
#include "provider/Source.h"

#include "llvm/Support/MathExtras.h"

#include <protozero/pbf_builder.hpp>

#include <fstream>

using namespace tensorc::provider;
using protozero::pbf_builder;

namespace {
// The numbers of fields in onnx.proto.
using Tag = protozero::pbf_tag_type;
enum class Model : Tag { IrVersion = 1, Graph = 7, Opset = 8 };
enum class Opset : Tag { Domain = 1, Version = 2 };
enum class Graph : Tag { Node = 1, Name = 2, Initializer = 5, Input = 11, Output = 12 };
enum class Node : Tag { Input = 1, Output = 2, Name = 3, OpType = 4, Attribute = 5, Domain = 7 };
enum class Attribute : Tag {
  Name = 1,
  Float,
  Int,
  String,
  Tensor,
  Graph,
  Floats,
  Ints,
  Strings,
  Kind = 20
};
enum class Tensor : Tag {
  Dims = 1,
  Type = 2,
  Strings = 6,
  Name = 8,
  Raw = 9,
  External = 13,
  Location = 14
};
enum class Entry : Tag { Key = 1, Value = 2 };
enum class ValueInfo : Tag { Name = 1, Type = 2 };
enum class Type : Tag { Tensor = 1 };
enum class TensorType : Tag { Element = 1, Shape = 2 };
enum class Shape : Tag { Dim = 1 };
enum class Dim : Tag { Value = 1, Param = 2 };
} // namespace

static constexpr char weightsFileName[] = "weights";
static constexpr size_t largestInlineBytes = 1024;
static constexpr size_t weightAlignment = 64;

Declaration Declaration::read(Ort::ConstValueInfo value) {
  Declaration result;
  result.name = value.GetName();
  const OrtTypeInfo *known = nullptr;
  if (!Ort::Status(Ort::GetApi().GetValueInfoTypeInfo(value, &known)).IsOK() || !known)
    return result;
  Ort::ConstTypeInfo info(known);
  if (info.GetONNXType() != ONNX_TYPE_TENSOR)
    return result;
  Ort::ConstTensorTypeAndShapeInfo tensor = info.GetTensorTypeAndShapeInfo();
  result.type = tensor.GetElementType();
  result.isRanked = tensor.HasShape();
  if (result.isRanked) {
    result.sizes = tensor.GetShape();
    for (const char *name : tensor.GetSymbolicDimensions())
      result.axisNames.emplace_back(name ? name : "");
  }
  return result;
}

std::vector<std::string> tensorc::provider::readStrings(Ort::ConstValue tensor) {
  std::vector<std::string> strings(tensor.GetTensorTypeAndShapeInfo().GetElementCount());
  for (size_t index = 0; index < strings.size(); ++index)
    strings[index] = tensor.GetStringTensorElement(index);
  return strings;
}

static std::string_view getBytes(Ort::ConstValue tensor) {
  return {static_cast<const char *>(tensor.GetTensorRawData()), tensor.GetTensorSizeInBytes()};
}

/// An empty message means something here, and protozero's nested builders would drop it.
static std::string serializeShape(const Declaration &value) {
  std::string fields;
  for (size_t axis = 0; axis < value.sizes.size(); ++axis) {
    std::string dim;
    if (value.sizes[axis] >= 0)
      pbf_builder<Dim>(dim).add_int64(Dim::Value, value.sizes[axis]);
    else if (!value.axisNames[axis].empty())
      pbf_builder<Dim>(dim).add_string(Dim::Param, value.axisNames[axis]);
    pbf_builder<Shape>(fields).add_message(Shape::Dim, dim);
  }
  return fields;
}

static void declare(pbf_builder<Graph> &graph, Graph list, const Declaration &value) {
  pbf_builder<ValueInfo> info(graph, list);
  info.add_string(ValueInfo::Name, value.name);
  if (value.type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED)
    return;
  pbf_builder<Type> type(info, ValueInfo::Type);
  pbf_builder<TensorType> tensor(type, Type::Tensor);
  tensor.add_int32(TensorType::Element, value.type);
  if (value.isRanked)
    tensor.add_message(TensorType::Shape, serializeShape(value));
}

static void writeType(pbf_builder<Tensor> &tensor, Ort::ConstValue value) {
  Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  for (int64_t size : info.GetShape())
    tensor.add_int64(Tensor::Dims, size);
  tensor.add_int32(Tensor::Type, info.GetElementType());
}

static bool holdsStrings(Ort::ConstValue value) {
  return value.GetTensorTypeAndShapeInfo().GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;
}

static void writeElements(pbf_builder<Tensor> &tensor, Ort::ConstValue value) {
  if (!holdsStrings(value))
    return tensor.add_bytes(Tensor::Raw, getBytes(value).data(), getBytes(value).size());
  for (const std::string &string : readStrings(value))
    tensor.add_bytes(Tensor::Strings, string);
}

template <typename T>
static T readOne(Ort::ConstOpAttr attribute) {
  T value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return value;
}

template <typename T>
static std::vector<T> readMany(Ort::ConstOpAttr attribute) {
  std::vector<T> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  return values;
}

/// Gives the field that it wrote.
static Attribute writeValue(pbf_builder<Attribute> &out, Ort::ConstOpAttr attribute) {
  switch (attribute.GetType()) {
  case ORT_OP_ATTR_FLOAT:
    out.add_float(Attribute::Float, readOne<float>(attribute));
    return Attribute::Float;
  case ORT_OP_ATTR_INT:
    out.add_int64(Attribute::Int, readOne<int64_t>(attribute));
    return Attribute::Int;
  case ORT_OP_ATTR_STRING:
    out.add_bytes(Attribute::String, readOne<std::string>(attribute));
    return Attribute::String;
  case ORT_OP_ATTR_FLOATS:
    for (float value : readMany<float>(attribute))
      out.add_float(Attribute::Floats, value);
    return Attribute::Floats;
  case ORT_OP_ATTR_INTS:
    for (int64_t value : readMany<int64_t>(attribute))
      out.add_int64(Attribute::Ints, value);
    return Attribute::Ints;
  case ORT_OP_ATTR_STRINGS:
    for (const std::string &value : readMany<std::string>(attribute))
      out.add_bytes(Attribute::Strings, value);
    return Attribute::Strings;
  case ORT_OP_ATTR_TENSOR: {
    Ort::Value value;
    Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(value));
    pbf_builder<Tensor> tensor(out, Attribute::Tensor);
    writeType(tensor, value.GetConst());
    writeElements(tensor, value.GetConst());
    return Attribute::Tensor;
  }
  default:
    throw std::runtime_error("the attribute '" + attribute.GetName() + "' has an unknown type");
  }
}

/// Each kind's number is one below that of the field that holds it.
static void writeKind(pbf_builder<Attribute> &out, Attribute field) {
  out.add_enum(Attribute::Kind, static_cast<int32_t>(field) - 1);
}

class Source::Writer {
public:
  explicit Writer(Source &source) : source(source) {}

  void writeNode(pbf_builder<Graph> &graph, Ort::ConstNode node, size_t owner);
  /// `mayRefer` is false in a body, whose constants ONNX Runtime does not hand to a run.
  void writeConstant(pbf_builder<Graph> &graph, Ort::ConstValueInfo constant, bool mayRefer);

private:
  void writeBody(pbf_builder<Graph> &graph, Ort::ConstGraph body, size_t owner);

  Source &source;
  uint64_t weightBytes = 0;
};

void Source::Writer::writeConstant(pbf_builder<Graph> &graph, Ort::ConstValueInfo constant,
                                   bool mayRefer) {
  Ort::ConstValue value;
  Ort::ThrowOnError(constant.GetInitializer(value));
  pbf_builder<Tensor> tensor(graph, Graph::Initializer);
  tensor.add_string(Tensor::Name, constant.GetName());
  writeType(tensor, value);
  if (!mayRefer || holdsStrings(value) || getBytes(value).size() <= largestInlineBytes)
    return writeElements(tensor, value);

  Weight weight{constant.GetName(), getBytes(value), llvm::alignTo(weightBytes, weightAlignment)};
  weightBytes = weight.offset + weight.bytes.size();
  tensor.add_enum(Tensor::Location, /*value=*/1);
  for (const auto &[key, text] : {std::pair<const char *, std::string>{"location", weightsFileName},
                                  {"offset", std::to_string(weight.offset)},
                                  {"length", std::to_string(weight.bytes.size())}}) {
    pbf_builder<Entry> entry(tensor, Tensor::External);
    entry.add_string(Entry::Key, key);
    entry.add_string(Entry::Value, text);
  }
  source.weights.push_back(std::move(weight));
}

void Source::Writer::writeBody(pbf_builder<Graph> &graph, Ort::ConstGraph body, size_t owner) {
  graph.add_string(Graph::Name, body.GetName());
  for (Ort::ConstValueInfo input : body.GetInputs())
    declare(graph, Graph::Input, Declaration::read(input));
  for (Ort::ConstValueInfo output : body.GetOutputs())
    declare(graph, Graph::Output, Declaration::read(output));
  std::vector<Ort::ConstValueInfo> constants = body.GetInitializers();
  std::ranges::sort(constants, {}, &Ort::ConstValueInfo::GetName);
  for (Ort::ConstValueInfo constant : constants)
    writeConstant(graph, constant, /*mayRefer=*/false);
  for (Ort::ConstNode node : body.GetNodes())
    writeNode(graph, node, owner);
}

void Source::Writer::writeNode(pbf_builder<Graph> &graph, Ort::ConstNode node, size_t owner) {
  // A refusal names its node, so every node gets a name of its own.
  std::string name = node.GetName().empty() ? node.GetOperatorType() : node.GetName();
  while (!source.owners.try_emplace(name, owner).second)
    name += "_" + std::to_string(source.owners.size());

  pbf_builder<Node> out(graph, Graph::Node);
  out.add_string(Node::Name, name);
  out.add_string(Node::Domain, node.GetDomain());
  out.add_string(Node::OpType, node.GetOperatorType());
  for (Ort::ConstValueInfo input : node.GetInputs())
    out.add_string(Node::Input, input ? input.GetName() : "");
  for (Ort::ConstValueInfo output : node.GetOutputs())
    out.add_string(Node::Output, output ? output.GetName() : "");

  // The bytes are the cache's key, so their order must not be that of a hash table.
  std::vector<Ort::ConstOpAttr> attributes = node.GetAttributes();
  std::ranges::sort(attributes, {}, &Ort::ConstOpAttr::GetName);
  for (Ort::ConstOpAttr attribute : attributes) {
    if (attribute.GetType() == ORT_OP_ATTR_GRAPH)
      continue;
    pbf_builder<Attribute> field(out, Node::Attribute);
    field.add_string(Attribute::Name, attribute.GetName());
    writeKind(field, writeValue(field, attribute));
  }
  std::vector<Ort::AttrNameSubgraph> bodies = node.GetSubgraphs();
  std::ranges::sort(bodies, {}, &Ort::AttrNameSubgraph::attr_name);
  for (const auto &[attributeName, body] : bodies) {
    pbf_builder<Attribute> field(out, Node::Attribute);
    field.add_string(Attribute::Name, attributeName);
    writeKind(field, Attribute::Graph);
    pbf_builder<Graph> nested(field, Attribute::Graph);
    writeBody(nested, body, owner);
  }
}

Source::Source(Ort::ConstGraph graph, const Piece &piece) {
  pbf_builder<Model> model(modelFields);
  // Before version 4, every constant would have to be an input too.
  model.add_int64(Model::IrVersion, std::max<int64_t>(graph.GetOnnxIRVersion(), 4));
  std::vector<Ort::OperatorSet> opsets = graph.GetOperatorSets();
  std::ranges::sort(opsets, {}, &Ort::OperatorSet::domain);
  for (const auto &[domain, version] : opsets) {
    pbf_builder<Opset> opset(model, Model::Opset);
    opset.add_string(Opset::Domain, domain);
    opset.add_int64(Opset::Version, version);
  }

  Writer writer(*this);
  pbf_builder<Graph> out(graphFields);
  for (Ort::ConstNode node : piece.nodes)
    writer.writeNode(out, node, node.GetId());
  for (Ort::ConstValueInfo constant : piece.constants)
    writer.writeConstant(out, constant, /*mayRefer=*/true);
  for (Ort::ConstValueInfo output : piece.outputs)
    pbf_builder<ValueInfo>(out, Graph::Output).add_string(ValueInfo::Name, output.GetName());
  for (Ort::ConstValueInfo input : piece.inputs)
    inputs.push_back(Declaration::read(input));
}

std::string Source::serialize() const {
  std::string model = modelFields, graph = graphFields;
  pbf_builder<Graph> out(graph);
  for (const Declaration &input : inputs)
    declare(out, Graph::Input, input);
  pbf_builder<Model>(model).add_message(Model::Graph, graph);
  return model;
}

std::filesystem::path Source::save(const std::filesystem::path &folder) const {
  std::filesystem::path path = folder / "model.onnx";
  std::ofstream model(path, std::ios::binary), data(folder / weightsFileName, std::ios::binary);
  model << serialize();
  for (const Weight &weight : weights)
    data.seekp(weight.offset) << weight.bytes;
  if (!model.flush() || !data.flush())
    throw std::system_error(errno, std::generic_category(), "cannot write to " + folder.string());
  return path;
}
