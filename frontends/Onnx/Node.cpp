#include "frontends/Onnx/Node.h"

#include "frontends/Onnx/GraphImporter.h"

#include <onnx/onnx_pb.h>

namespace tensorc {

using Proto = onnx::AttributeProto;

Node::Node(const Step &step, ArrayRef<const Datum *> inputs, GraphImporter &importer)
    : step(step), data(inputs), importer(importer), b(importer.getBuilder()) {}

StringRef Node::getOpType() const { return step.opType; }
int64_t Node::getOpset() const { return step.opset; }
size_t Node::getOutputCount() const { return step.outputs.size(); }

bool Node::namesOutput(size_t index) const {
  return index < step.outputs.size() && step.outputs[index];
}

bool Node::hasOutput(size_t index) const {
  return namesOutput(index) && step.outputs[index]->isUsed;
}

bool Node::feedsProduct() const { return namesOutput(0) && step.outputs[0]->feedsProduct; }

const Tensor &Node::input(size_t index) const {
  assert(hasInput(index) && data[index]->tensor && "the schema or the table entry requires it");
  return *data[index]->tensor;
}

std::optional<Tensor> Node::optionalInput(size_t index) const {
  return hasInput(index) ? data[index]->tensor : std::nullopt;
}

Tensors Node::inputs(size_t first) const {
  Tensors tensors;
  for (size_t index = first; index < data.size(); ++index)
    if (hasInput(index))
      tensors.push_back(input(index));
  return tensors;
}

static const Proto *findAttribute(const Step &step, StringRef name) {
  for (const Proto &attribute : step.proto->attribute())
    if (attribute.name() == name)
      return &attribute;
  return nullptr;
}

bool Node::has(StringRef name) const { return findAttribute(step, name); }

const Proto *Node::find(StringRef name, int kind, bool required) {
  read.insert(name);
  const Proto *attribute = findAttribute(step, name);
  if (!attribute && required)
    (void)b.error("the attribute '" + name + "' is missing");
  // The first version of the format did not state types.
  if (!attribute || attribute->type() == kind || attribute->type() == Proto::UNDEFINED)
    return attribute;
  auto spell = [](int type) {
    return StringRef(Proto::AttributeType_Name(Proto::AttributeType(type))).lower();
  };
  (void)b.error("the attribute '" + name + "' has type " + spell(attribute->type()) +
                ", but must have type " + spell(kind));
  return nullptr;
}

int64_t Node::integer(StringRef name, std::optional<int64_t> fallback) {
  const Proto *attribute = find(name, Proto::INT, !fallback);
  return attribute ? attribute->i() : fallback.value_or(0);
}

double Node::real(StringRef name, std::optional<double> fallback) {
  const Proto *attribute = find(name, Proto::FLOAT, !fallback);
  return attribute ? attribute->f() : fallback.value_or(0);
}

StringRef Node::string(StringRef name, std::optional<StringRef> fallback) {
  const Proto *attribute = find(name, Proto::STRING, !fallback);
  return attribute ? attribute->s() : fallback.value_or("");
}

SmallVector<int64_t> Node::integers(StringRef name, int64_t limit) {
  const Proto *attribute = find(name, Proto::INTS, /*required=*/false);
  if (!attribute || failed(b.checkLength(attribute->ints_size(), limit, "'" + name + "'")))
    return {};
  return llvm::to_vector(attribute->ints());
}

SmallVector<double> Node::reals(StringRef name) {
  const Proto *attribute = find(name, Proto::FLOATS, /*required=*/false);
  return llvm::to_vector_of<double>((attribute ? *attribute : Proto::default_instance()).floats());
}

SmallVector<StringRef> Node::strings(StringRef name) {
  const Proto *attribute = find(name, Proto::STRINGS, /*required=*/false);
  return llvm::to_vector_of<StringRef>(
      (attribute ? *attribute : Proto::default_instance()).strings());
}

FailureOr<Tensor> Node::tensor(StringRef name) {
  const Proto *given = findAttribute(step, name);
  bool isSparse = given && given->has_sparse_tensor();
  if (!find(name, isSparse ? Proto::SPARSE_TENSOR : Proto::TENSOR, /*required=*/true))
    return failure();
  return isSparse ? importer.importTensor(given->sparse_tensor(), step.name)
                  : importer.importTensor(given->t(), step.name);
}

FailureOr<Subgraph> Node::graph(StringRef name) {
  read.insert(name);
  auto entry = step.subgraphs.find(name);
  if (entry == step.subgraphs.end())
    return b.error("the attribute '" + name + "' must be a graph");
  return Subgraph(importer, entry->second);
}

FailureOr<Type> Node::type(StringRef name, Type fallback) {
  int64_t code = 0;
  if (const Proto *given = findAttribute(step, name); given && given->has_s()) {
    // The first opsets spelt a type by name.
    onnx::TensorProto::DataType named{};
    onnx::TensorProto::DataType_Parse(string(name).str(), &named);
    code = named;
  } else {
    code = integer(name, fallback ? std::optional(0) : std::nullopt);
  }
  if (code == 0 && fallback)
    return fallback;
  llvm::Expected<Type> type = decodeElementType(code, *b.getContext());
  if (!type)
    return b.error(toString(type.takeError()));
  return *type;
}

FailureOr<int64_t> Node::axis(StringRef name, std::optional<int64_t> fallback, int64_t rank) {
  return b.normalizeAxis(integer(name, fallback), rank);
}

size_t Node::choose(StringRef name, ArrayRef<StringRef> choices) {
  StringRef value = string(name, choices.front());
  const auto *chosen = llvm::find(choices, value);
  if (chosen != choices.end())
    return chosen - choices.begin();
  if (!value.empty())
    (void)b.error("the attribute '" + name + "' is '" + value + "', but must be one of " +
                  llvm::join(choices, ", "));
  return 0;
}

FailureOr<Shape> Node::dims(StringRef name, size_t index, int64_t limit) {
  if (hasInput(index))
    return b.getDims(input(index), "'" + name + "'", limit);
  return Shape(ArrayRef<int64_t>(integers(name, limit)));
}

} // namespace tensorc
