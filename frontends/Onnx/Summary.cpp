#include "frontends/Onnx/Summary.h"

#include "frontends/Builder/Core/StoredElements.h"
#include "frontends/Builder/Core/TensorLimits.h"
#include "frontends/Onnx/Declarations.h"
#include "frontends/Onnx/Graph.h"
#include "frontends/Onnx/ModelFile.h"
#include "llvm/ADT/StringSet.h"

#include <onnx/onnx_pb.h>

using namespace tensorc;

static Type getElementType(int64_t code, MLIRContext &context) {
  return llvm::expectedToOptional(decodeElementType(code, context)).value_or(Type());
}

static void addContents(const onnx::GraphProto &graph, MLIRContext &context,
                        ModelSummary &summary) {
  for (const onnx::TensorProto &weights : graph.initializer()) {
    Type type = getElementType(weights.data_type(), context);
    if (!type)
      continue;
    int64_t count =
        llvm::expectedToOptional(countElements(llvm::to_vector(weights.dims()), type)).value_or(0);
    summary.addParameters(count, (count * getStoredBits(type) + 7) / 8);
  }
  for (const onnx::NodeProto &node : graph.node()) {
    StringRef domain = normalizeDomain(node.domain());
    ++summary.opCounts[domain.empty() ? node.op_type() : domain.str() + "." + node.op_type()];
    for (const onnx::AttributeProto &attribute : node.attribute())
      if (attribute.has_g())
        addContents(attribute.g(), context, summary);
  }
}

FailureOr<ModelSummary> tensorc::summarizeOnnx(StringRef path, MLIRContext &context) {
  onnx::ModelProto model;
  ModelFolder folder(path);
  llvm::Expected<ModelFile> file = ModelFile::open(folder);
  if (llvm::Error error = file ? file->parse(model) : file.takeError())
    return emitError(UnknownLoc::get(&context)) << toString(std::move(error));

  ModelSummary summary{
      .format = "ONNX",
      .producer = StringRef(model.producer_name() + " " + model.producer_version()).trim().str()};
  for (const onnx::OperatorSetIdProto &opset : model.opset_import()) {
    StringRef domain = normalizeDomain(opset.domain());
    summary.format +=
        llvm::formatv(", {0} {1}", domain.empty() ? "opset" : domain, opset.version());
  }
  llvm::StringSet<> constants;
  for (const onnx::TensorProto &weights : model.graph().initializer())
    constants.insert(weights.name());
  for (const onnx::ValueInfoProto &input : model.graph().input()) {
    Port port = skimDeclaration(input, context);
    port.hasDefault = constants.contains(port.name);
    if (!port.hasDefault)
      summary.declared.inputs.push_back(port);
    else if (model.ir_version() >= firstVersionWithDefaults)
      summary.defaults.push_back(port);
  }
  for (const onnx::ValueInfoProto &output : model.graph().output())
    summary.declared.outputs.push_back(skimDeclaration(output, context));
  addContents(model.graph(), context, summary);
  return summary;
}
