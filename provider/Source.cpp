#include "provider/Source.h"

#include "provider/Message.h"
#include "llvm/Support/MathExtras.h"

#include <fstream>

using namespace tensorc::provider;

namespace {
// The numbers of fields in onnx.proto.
enum class Model { IrVersion = 1, Graph = 7, Opset = 8 };
enum class Opset { Domain = 1, Version = 2 };
enum class Graph { Node = 1, Name = 2, Initializer = 5, Input = 11, Output = 12 };
enum class Node { Input = 1, Output = 2, Name = 3, OpType = 4, Attribute = 5, Domain = 7 };
enum class Attribute {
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
enum class Tensor {
  Dims = 1,
  Type = 2,
  Strings = 6,
  Name = 8,
  Raw = 9,
  External = 13,
  Location = 14
};
enum class Entry { Key = 1, Value = 2 };
enum class ValueInfo { Name = 1, Type = 2 };
enum class Type { Tensor = 1 };
enum class TensorType { Element = 1, Shape = 2 };
enum class Shape { Dim = 1 };
enum class Dim { Value = 1, Param = 2 };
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

static Message<Shape> describeShape(const Declaration &value) {
  Message<Shape> shape;
  for (size_t axis = 0; axis < value.sizes.size(); ++axis) {
    Message<Dim> dim;
    if (value.sizes[axis] >= 0)
      dim.addInteger(Dim::Value, value.sizes[axis]);
    else if (!value.axisNames[axis].empty())
      dim.add(Dim::Param, value.axisNames[axis]);
    shape.add(Shape::Dim, dim);
  }
  return shape;
}

static Message<ValueInfo> describe(const Declaration &value) {
  Message<ValueInfo> info;
  info.add(ValueInfo::Name, value.name);
  if (value.type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED)
    return info;
  Message<TensorType> tensor;
  tensor.addInteger(TensorType::Element, value.type);
  if (value.isRanked)
    tensor.add(TensorType::Shape, describeShape(value));
  return info.add(ValueInfo::Type, Message<Type>().add(Type::Tensor, tensor));
}

static void writeType(Message<Tensor> &tensor, Ort::ConstValue value) {
  Ort::TensorTypeAndShapeInfo info = value.GetTensorTypeAndShapeInfo();
  for (int64_t size : info.GetShape())
    tensor.addInteger(Tensor::Dims, size);
  tensor.addInteger(Tensor::Type, info.GetElementType());
}

static bool holdsStrings(Ort::ConstValue value) {
  return value.GetTensorTypeAndShapeInfo().GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;
}

static void writeElements(Message<Tensor> &tensor, Ort::ConstValue value) {
  if (!holdsStrings(value))
    tensor.add(Tensor::Raw, getBytes(value));
  else
    for (const std::string &string : readStrings(value))
      tensor.add(Tensor::Strings, string);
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
static Attribute writeValue(Message<Attribute> &out, Ort::ConstOpAttr attribute) {
  switch (attribute.GetType()) {
  case ORT_OP_ATTR_FLOAT:
    out.addFloat(Attribute::Float, readOne<float>(attribute));
    return Attribute::Float;
  case ORT_OP_ATTR_INT:
    out.addInteger(Attribute::Int, readOne<int64_t>(attribute));
    return Attribute::Int;
  case ORT_OP_ATTR_STRING:
    out.add(Attribute::String, readOne<std::string>(attribute));
    return Attribute::String;
  case ORT_OP_ATTR_FLOATS:
    for (float value : readMany<float>(attribute))
      out.addFloat(Attribute::Floats, value);
    return Attribute::Floats;
  case ORT_OP_ATTR_INTS:
    for (int64_t value : readMany<int64_t>(attribute))
      out.addInteger(Attribute::Ints, value);
    return Attribute::Ints;
  case ORT_OP_ATTR_STRINGS:
    for (const std::string &value : readMany<std::string>(attribute))
      out.add(Attribute::Strings, value);
    return Attribute::Strings;
  case ORT_OP_ATTR_TENSOR: {
    Ort::Value value;
    Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(value));
    Message<Tensor> tensor;
    writeType(tensor, value.GetConst());
    writeElements(tensor, value.GetConst());
    out.add(Attribute::Tensor, tensor);
    return Attribute::Tensor;
  }
  default:
    throw std::runtime_error("the attribute '" + attribute.GetName() + "' has an unknown type");
  }
}

/// Each kind's number is one below that of the field that holds it.
static void writeKind(Message<Attribute> &out, Attribute field) {
  out.addInteger(Attribute::Kind, static_cast<int32_t>(field) - 1);
}

class Source::Writer {
public:
  explicit Writer(Source &source) : source(source) {}

  Message<Node> writeNode(Ort::ConstNode node, size_t owner);
  /// `mayRefer` is false in a body, whose constants ONNX Runtime does not hand to a run.
  Message<Tensor> writeConstant(Ort::ConstValueInfo constant, bool mayRefer);

private:
  Message<Graph> writeBody(Ort::ConstGraph body, size_t owner);

  Source &source;
  uint64_t weightBytes = 0;
};

Message<Tensor> Source::Writer::writeConstant(Ort::ConstValueInfo constant, bool mayRefer) {
  Ort::ConstValue value;
  Ort::ThrowOnError(constant.GetInitializer(value));
  Message<Tensor> tensor;
  tensor.add(Tensor::Name, constant.GetName());
  writeType(tensor, value);
  if (!mayRefer || holdsStrings(value) || getBytes(value).size() <= largestInlineBytes) {
    writeElements(tensor, value);
    return tensor;
  }

  Weight weight{constant.GetName(), getBytes(value), llvm::alignTo(weightBytes, weightAlignment)};
  weightBytes = weight.offset + weight.bytes.size();
  tensor.addInteger(Tensor::Location, /*value=*/1);
  for (const auto &[key, text] : {std::pair<const char *, std::string>{"location", weightsFileName},
                                  {"offset", std::to_string(weight.offset)},
                                  {"length", std::to_string(weight.bytes.size())}})
    tensor.add(Tensor::External, Message<Entry>().add(Entry::Key, key).add(Entry::Value, text));
  source.weights.push_back(std::move(weight));
  return tensor;
}

Message<Graph> Source::Writer::writeBody(Ort::ConstGraph body, size_t owner) {
  Message<Graph> graph;
  graph.add(Graph::Name, body.GetName());
  for (Ort::ConstValueInfo input : body.GetInputs())
    graph.add(Graph::Input, describe(Declaration::read(input)));
  for (Ort::ConstValueInfo output : body.GetOutputs())
    graph.add(Graph::Output, describe(Declaration::read(output)));
  std::vector<Ort::ConstValueInfo> constants = body.GetInitializers();
  std::ranges::sort(constants, {}, &Ort::ConstValueInfo::GetName);
  for (Ort::ConstValueInfo constant : constants)
    graph.add(Graph::Initializer, writeConstant(constant, /*mayRefer=*/false));
  for (Ort::ConstNode node : body.GetNodes())
    graph.add(Graph::Node, writeNode(node, owner));
  return graph;
}

Message<Node> Source::Writer::writeNode(Ort::ConstNode node, size_t owner) {
  // A refusal names its node, so every node gets a name of its own.
  std::string name = node.GetName().empty() ? node.GetOperatorType() : node.GetName();
  while (!source.owners.try_emplace(name, owner).second)
    name += "_" + std::to_string(source.owners.size());

  Message<Node> out;
  out.add(Node::Name, name);
  out.add(Node::Domain, node.GetDomain());
  out.add(Node::OpType, node.GetOperatorType());
  for (Ort::ConstValueInfo input : node.GetInputs())
    out.add(Node::Input, input ? input.GetName() : "");
  for (Ort::ConstValueInfo output : node.GetOutputs())
    out.add(Node::Output, output ? output.GetName() : "");

  // The bytes are the cache's key, so their order must not be that of a hash table.
  std::vector<Ort::ConstOpAttr> attributes = node.GetAttributes();
  std::ranges::sort(attributes, {}, &Ort::ConstOpAttr::GetName);
  for (Ort::ConstOpAttr attribute : attributes) {
    if (attribute.GetType() == ORT_OP_ATTR_GRAPH)
      continue;
    Message<Attribute> field;
    field.add(Attribute::Name, attribute.GetName());
    writeKind(field, writeValue(field, attribute));
    out.add(Node::Attribute, field);
  }
  std::vector<Ort::AttrNameSubgraph> bodies = node.GetSubgraphs();
  std::ranges::sort(bodies, {}, &Ort::AttrNameSubgraph::attr_name);
  for (const auto &[attributeName, body] : bodies) {
    Message<Attribute> field;
    field.add(Attribute::Name, attributeName);
    writeKind(field, Attribute::Graph);
    out.add(Node::Attribute, field.add(Attribute::Graph, writeBody(body, owner)));
  }
  return out;
}

Source::Source(Ort::ConstGraph graph, const Piece &piece) {
  Message<Model> model;
  // Before version 4, every constant would have to be an input too.
  model.addInteger(Model::IrVersion, std::max<int64_t>(graph.GetOnnxIRVersion(), 4));
  std::vector<Ort::OperatorSet> opsets = graph.GetOperatorSets();
  std::ranges::sort(opsets, {}, &Ort::OperatorSet::domain);
  for (const auto &[domain, version] : opsets)
    model.add(Model::Opset,
              Message<Opset>().add(Opset::Domain, domain).addInteger(Opset::Version, version));
  modelFields = std::move(model.bytes);

  Writer writer(*this);
  Message<Graph> out;
  for (Ort::ConstNode node : piece.nodes)
    out.add(Graph::Node, writer.writeNode(node, node.GetId()));
  for (Ort::ConstValueInfo constant : piece.constants)
    out.add(Graph::Initializer, writer.writeConstant(constant, /*mayRefer=*/true));
  for (Ort::ConstValueInfo output : piece.outputs)
    out.add(Graph::Output, Message<ValueInfo>().add(ValueInfo::Name, output.GetName()));
  graphFields = std::move(out.bytes);
  for (Ort::ConstValueInfo input : piece.inputs)
    inputs.push_back(Declaration::read(input));
}

std::string Source::serialize() const {
  Message<Graph> graph{graphFields};
  for (const Declaration &input : inputs)
    graph.add(Graph::Input, describe(input));
  return Message<Model>{modelFields}.add(Model::Graph, graph).bytes;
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

std::string tensorc::provider::serializeIdentity(const std::string &input,
                                                 const std::string &output) {
  Message<Node> node;
  node.add(Node::OpType, "Identity").add(Node::Input, input).add(Node::Output, output);
  Message<Graph> graph;
  graph.add(Graph::Name, "identity").add(Graph::Node, node);
  for (auto [list, name] : {std::pair(Graph::Input, input), {Graph::Output, output}})
    graph.add(list,
              describe({name, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, /*isRanked=*/true, {}, {}}));
  Message<Model> model;
  model.addInteger(Model::IrVersion, /*value=*/8);
  model.add(Model::Opset, Message<Opset>().addInteger(Opset::Version, /*value=*/17));
  return model.add(Model::Graph, graph).bytes;
}
