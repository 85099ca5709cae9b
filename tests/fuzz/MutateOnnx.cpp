#include "frontends/Onnx/Importer.h"
#include "tests/fuzz/Mutators.h"

#include <onnx/defs/schema.h>

using namespace tensorc;
using onnx::AttributeProto;

static void collectGraphs(onnx::GraphProto &graph, std::vector<onnx::GraphProto *> &graphs) {
  graphs.push_back(&graph);
  for (onnx::NodeProto &node : *graph.mutable_node())
    for (AttributeProto &attribute : *node.mutable_attribute())
      if (attribute.has_g())
        collectGraphs(*attribute.mutable_g(), graphs);
}

/// Removes an entry, or else returns one to change, which may be new.
template <typename List>
static auto *editList(List &list, Dice &dice) {
  int choice = dice.roll(5);
  if (choice == 0 && !list.empty()) {
    list.erase(list.begin() + dice.roll(list.size()));
    return decltype(list.Add())();
  }
  return choice == 1 || list.empty() ? list.Add() : &dice.pick(list);
}

static int getElementType(Dice &dice) {
  using Type = onnx::TensorProto;
  constexpr int usual[] = {Type::FLOAT, Type::INT64, Type::INT32, Type::BOOL};
  return dice.roll(2) ? dice.pick(usual) : dice.roll(Type::DataType_ARRAYSIZE);
}

static void fillTensor(onnx::TensorProto &tensor, Dice &dice) {
  std::string name = tensor.name();
  bool isReal = tensor.data_type() == onnx::TensorProto::FLOAT;
  int count = tensor.dims_size() == 1 && tensor.dims(0) > 0 && tensor.dims(0) < 9 && dice.roll(3)
                  ? static_cast<int>(tensor.dims(0))
                  : dice.roll(5);
  tensor.Clear();
  tensor.set_name(name);
  tensor.set_data_type(isReal ? onnx::TensorProto::FLOAT : onnx::TensorProto::INT64);
  if (count != 1 || dice.roll(2))
    tensor.add_dims(count);
  while (count-- > 0)
    isReal ? tensor.add_float_data(dice.getReal()) : tensor.add_int64_data(dice.getInteger());
}

static void mutateAttribute(AttributeProto &attribute, Dice &dice) {
  switch (attribute.type()) {
  case AttributeProto::INT:
    return attribute.set_i(attribute.name() == "to" ? getElementType(dice) : dice.getInteger());
  case AttributeProto::FLOAT:
    return attribute.set_f(dice.getReal());
  case AttributeProto::INTS:
    if (int64_t *entry = editList(*attribute.mutable_ints(), dice))
      *entry = dice.getInteger();
    return;
  case AttributeProto::FLOATS:
    if (float *entry = editList(*attribute.mutable_floats(), dice))
      *entry = dice.getReal();
    return;
  case AttributeProto::STRING:
    if (std::string &text = *attribute.mutable_s(); !text.empty())
      dice.pick(text) = char(dice.pick(text));
    return;
  case AttributeProto::TENSOR:
    return fillTensor(*attribute.mutable_t(), dice);
  default:
    return;
  }
}

static void mutateAttributes(onnx::NodeProto &node, Dice &dice) {
  AttributeProto *attribute = editList(*node.mutable_attribute(), dice);
  if (!attribute)
    return;
  if (attribute->name().empty()) {
    const onnx::OpSchema *schema = onnx::OpSchemaRegistry::Schema(node.op_type(), node.domain());
    if (!schema || schema->attributes().empty())
      return node.mutable_attribute()->RemoveLast();
    const auto &[name, declared] = dice.pick(schema->attributes());
    attribute->set_name(name);
    attribute->set_type(declared.type);
  }
  mutateAttribute(*attribute, dice);
}

static void mutateDeclaration(onnx::ValueInfoProto &input, Dice &dice) {
  onnx::TypeProto::Tensor &type = *input.mutable_type()->mutable_tensor_type();
  if (dice.roll(5) == 0)
    return type.set_elem_type(getElementType(dice));
  if (auto *dimension = editList(*type.mutable_shape()->mutable_dim(), dice))
    dice.roll(2) ? dimension->set_dim_value(dice.getInteger())
                 : dimension->set_dim_param(std::string(1, "nmk"[dice.roll(3)]));
}

/// Makes an input a constant, or else changes a constant.
static void mutateConstants(onnx::GraphProto &graph, Dice &dice) {
  if (!graph.input().empty() && (graph.initializer().empty() || dice.roll(2))) {
    const onnx::ValueInfoProto &input = dice.pick(graph.input());
    onnx::TensorProto &tensor = *graph.add_initializer();
    tensor.set_name(input.name());
    tensor.set_data_type(input.type().tensor_type().elem_type());
    for (const auto &dimension : input.type().tensor_type().shape().dim())
      tensor.add_dims(dimension.dim_value());
    fillTensor(tensor, dice);
  } else if (!graph.initializer().empty()) {
    fillTensor(dice.pick(*graph.mutable_initializer()), dice);
  }
}

static std::string pickTensorName(const onnx::GraphProto &graph, Dice &dice) {
  std::vector<std::string> names = {""};
  for (const onnx::ValueInfoProto &input : graph.input())
    names.push_back(input.name());
  for (const onnx::TensorProto &tensor : graph.initializer())
    names.push_back(tensor.name());
  for (const onnx::NodeProto &node : graph.node())
    llvm::append_range(names, node.output());
  return dice.pick(names);
}

static void replaceOp(onnx::NodeProto &node, Dice &dice) {
  static const std::vector<SupportedOp> ops = listOnnxOps();
  const SupportedOp &op = dice.pick(ops);
  node.set_op_type(op.name);
  node.set_domain(op.domain);
  node.clear_attribute();
}

/// Puts a node between an input of `user` and what gave that.
static void insertNode(onnx::GraphProto &graph, onnx::NodeProto &user, Dice &dice) {
  if (user.input().empty())
    return;
  std::string &name = dice.pick(*user.mutable_input());
  onnx::NodeProto &node = *graph.add_node();
  replaceOp(node, dice);
  node.add_input(name);
  if (dice.roll(2))
    node.add_input(pickTensorName(graph, dice));
  name = "t" + std::to_string(dice.roll(1000));
  node.add_output(name);
}

static void mutateGraph(onnx::GraphProto &graph, Dice &dice) {
  int choice = dice.roll(16);
  if (choice < 5 && !graph.input().empty())
    return mutateDeclaration(dice.pick(*graph.mutable_input()), dice);
  if (choice < 8 || graph.node().empty())
    return mutateConstants(graph, dice);
  onnx::NodeProto &node = dice.pick(*graph.mutable_node());
  if (choice < 12) {
    mutateAttributes(node, dice);
  } else if (choice == 12) {
    replaceOp(node, dice);
  } else if (choice == 13) {
    insertNode(graph, node, dice);
  } else if (choice == 14) {
    if (std::string *name = editList(*node.mutable_input(), dice))
      *name = pickTensorName(graph, dice);
  } else if (auto *output = editList(*graph.mutable_output(), dice)) {
    node.add_output("t" + std::to_string(dice.roll(1000)));
    output->set_name(dice.pick(node.output()));
  }
}

std::string tensorc::mutateOnnx(StringRef contents, Dice &dice) {
  onnx::ModelProto model;
  if (!model.ParseFromArray(contents.data(), static_cast<int>(contents.size())))
    return "";
  if (dice.roll(16) == 0 && !model.opset_import().empty()) {
    dice.pick(*model.mutable_opset_import()).set_version(dice.roll(28));
  } else {
    std::vector<onnx::GraphProto *> graphs;
    collectGraphs(*model.mutable_graph(), graphs);
    mutateGraph(*dice.pick(graphs), dice);
  }
  return model.SerializeAsString();
}
