// Functions, both the model's own and those that define ONNX's ops, are imported in place.
#include "frontends/Onnx/GraphImporter.h"
#include "llvm/Support/SaveAndRestore.h"

#include <onnx/onnx_pb.h>

namespace tensorc {

const onnx::FunctionProto *GraphImporter::findLocalFunction(const Step &step) const {
  auto found = functions.find({step.domain, step.opType, step.proto->overload()});
  return found == functions.end() ? nullptr : found->second;
}

using Attributes = llvm::StringMap<const onnx::AttributeProto *>;

/// Replaces each reference to an attribute of the caller by its value, or drops it if there is
/// none.
static void bindAttributes(onnx::GraphProto &graph, const Attributes &values, StringRef prefix) {
  for (onnx::NodeProto &node : *graph.mutable_node()) {
    bool isNamed = !node.name().empty() || node.output().empty();
    node.set_name((prefix + "/" + (isNamed ? node.name() : node.output(0))).str());
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> attributes;
    attributes.Swap(node.mutable_attribute());
    for (onnx::AttributeProto &attribute : attributes) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g())
          bindAttributes(*attribute.mutable_g(), values, prefix);
        *node.add_attribute() = std::move(attribute);
      } else if (const onnx::AttributeProto *value = values.lookup(attribute.ref_attr_name())) {
        (*node.add_attribute() = *value).set_name(attribute.name());
      }
    }
  }
}

FailureOr<Graph> GraphImporter::instantiate(const onnx::FunctionProto &function, const Step &caller,
                                            onnx::GraphProto &storage) {
  if (std::ssize(caller.outputs) > function.output_size() ||
      (findLocalFunction(caller) && std::ssize(caller.inputs) > function.input_size()))
    return b.error("the function takes " + Twine(function.input_size()) + " inputs and gives " +
                   Twine(function.output_size()) + " outputs");
  Attributes values;
  for (const auto *list : {&function.attribute_proto(), &caller.proto->attribute()})
    for (const onnx::AttributeProto &attribute : *list)
      values[attribute.name()] = &attribute;
  *storage.mutable_node() = function.node();
  bindAttributes(storage, values, StringRef(caller.name).take_back(200));
  for (const std::string &name : function.input())
    storage.add_input()->set_name(name);

  SmallVector<std::string> outputs;
  for (auto [slot, name] : llvm::zip(caller.outputs, function.output()))
    outputs.push_back(slot && slot->isUsed ? name : "");
  Opsets own = opsets;
  for (const onnx::OperatorSetIdProto &opset : function.opset_import())
    own[normalizeDomain(opset.domain()).str()] = opset.version();
  return resolver.resolve(storage, outputs, own);
}

FailureOr<Data> GraphImporter::callFunction(const onnx::FunctionProto &function, const Step &caller,
                                            ArrayRef<const Datum *> inputs) {
  llvm::SaveAndRestore stack(callers);
  callers.push_back(&caller);
  onnx::GraphProto storage;
  FailureOr<Graph> graph = instantiate(function, caller, storage);
  if (failed(graph))
    return failure();
  return call(*graph, inputs);
}

} // namespace tensorc
