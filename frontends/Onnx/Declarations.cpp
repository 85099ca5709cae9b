#include "frontends/Onnx/Declarations.h"

#include "frontends/Onnx/ModelFile.h"

#include <onnx/onnx_pb.h>

using namespace tensorc;

/// Writers spell an unknown size as a name, as nothing, as -1 or as 0. Only a list of integers is
/// taken at its word that it is empty, since its length decides a rank.
static Axis readAxis(const onnx::TensorShapeProto::Dimension &dimension, bool isIntegerList) {
  if (dimension.has_dim_value() && dimension.dim_value() >= (isIntegerList ? 0 : 1))
    return {.size = dimension.dim_value()};
  StringRef name = dimension.dim_param();
  bool isPlaceholder = llvm::is_contained<StringRef>({"?", "-1", "None"}, name);
  return {.name = isPlaceholder ? "" : name.str()};
}

llvm::Error tensorc::readDeclaration(const onnx::ValueInfoProto &value, MLIRContext &context,
                                     Port &port) {
  port.name = value.name();
  const onnx::TypeProto *type = &value.type();
  port.isOptional = type->has_optional_type();
  type = port.isOptional ? &type->optional_type().elem_type() : type;
  port.isSequence = type->has_sequence_type();
  type = port.isSequence ? &type->sequence_type().elem_type() : type;
  if (type->has_map_type()) {
    if (llvm::Error error =
            decodeElementType(type->map_type().key_type(), context).moveInto(port.keyType))
      return error;
    type = &type->map_type().value_type();
  }
  if (!type->has_tensor_type())
    return llvm::createStringError("it is not declared as a dense tensor, nor as a sequence, a map "
                                   "or an optional of those");
  const onnx::TypeProto::Tensor &tensor = type->tensor_type();
  port.isRanked = tensor.has_shape() || port.keyType;
  bool isIntegerList =
      tensor.shape().dim_size() == 1 && tensor.elem_type() == onnx::TensorProto::INT64;
  if (!port.keyType)
    for (const onnx::TensorShapeProto::Dimension &dimension : tensor.shape().dim())
      port.axes.push_back(readAxis(dimension, isIntegerList));
  return decodeElementType(tensor.elem_type(), context).moveInto(port.elementType);
}

Port tensorc::skimDeclaration(const onnx::ValueInfoProto &value, MLIRContext &context) {
  Port port;
  llvm::consumeError(readDeclaration(value, context, port));
  return port;
}
