#include "frontends/Onnx/GraphWriter.h"

using namespace tensorc;

std::string GraphWriter::add(StringRef opType, ArrayRef<std::string> inputs,
                             ArrayRef<std::pair<StringRef, int64_t>> attributes, StringRef output) {
  onnx::NodeProto &node = *graph.add_node();
  node.set_op_type(opType.str());
  node.mutable_input()->Add(inputs.begin(), inputs.end());
  node.add_output(output.empty() ? makeName() : output.str());
  for (auto [name, value] : attributes) {
    onnx::AttributeProto &attribute = *node.add_attribute();
    attribute.set_name(name.str());
    attribute.set_type(onnx::AttributeProto::INT);
    attribute.set_i(value);
  }
  return node.output(0);
}

std::string GraphWriter::addList(ArrayRef<int64_t> elements) {
  onnx::TensorProto &tensor = *graph.add_initializer();
  tensor.set_name(makeName());
  tensor.set_data_type(onnx::TensorProto::INT64);
  tensor.add_dims(std::ssize(elements));
  tensor.mutable_int64_data()->Add(elements.begin(), elements.end());
  return tensor.name();
}

std::string GraphWriter::addScalar(int64_t element) {
  std::string name = addList(element);
  graph.mutable_initializer()->rbegin()->clear_dims();
  return name;
}

std::string GraphWriter::addSize(const std::string &tensor, int64_t axis) {
  return add("Gather", {add("Shape", tensor), addList(axis)});
}

std::string GraphWriter::addSlice(const std::string &tensor, int64_t axis, int64_t start,
                                  int64_t end, StringRef output) {
  return add("Slice", {tensor, addList(start), addList(end), addList(axis)}, {}, output);
}

void tensorc::redirectReads(onnx::GraphProto &graph, StringRef from, StringRef to) {
  for (onnx::NodeProto &node : *graph.mutable_node()) {
    llvm::replace(*node.mutable_input(), from.str(), to.str());
    for (onnx::AttributeProto &attribute : *node.mutable_attribute())
      if (attribute.has_g())
        redirectReads(*attribute.mutable_g(), from, to);
  }
}

onnx::NodeProto *tensorc::findProducer(onnx::GraphProto &graph, StringRef tensor) {
  for (onnx::NodeProto &node : *graph.mutable_node())
    if (llvm::is_contained(node.output(), tensor))
      return &node;
  return nullptr;
}

void tensorc::renameResult(onnx::NodeProto &node, StringRef from, StringRef to) {
  llvm::replace(*node.mutable_output(), from.str(), to.str());
}
