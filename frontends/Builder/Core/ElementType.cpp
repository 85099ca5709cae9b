#include "frontends/Builder/Core/ElementType.h"

using namespace tensorc;

bool tensorc::isNarrow(Type type) {
  if (type.isIndex() || isBool(type))
    return false;
  return type.getIntOrFloatBitWidth() < (isFloat(type) ? 16 : 8);
}

Type tensorc::getStorageType(Type type) {
  if (isNarrow(type))
    return IntegerType::get(type.getContext(), 8);
  if (type.isUnsignedInteger() || isString(type))
    return IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth());
  return type;
}

Type tensorc::getComputeType(Type type) {
  if (isFloat(type) && type.getIntOrFloatBitWidth() < 32)
    return Float32Type::get(type.getContext());
  if (isNarrow(type))
    return IntegerType::get(type.getContext(), 8, cast<IntegerType>(type).getSignedness());
  return type;
}

std::string tensorc::getTypeName(Type type) {
  if (isBool(type))
    return "bool";
  if (isString(type))
    return "string";
  if (type.isBF16())
    return "bfloat16";
  std::string width = std::to_string(type.isIndex() ? 64 : type.getIntOrFloatBitWidth());
  if (!isFloat(type))
    return (isUnsigned(type) ? "uint" : "int") + width;
  if (!isNarrow(type))
    return "float" + width;
  std::string spelling;
  llvm::raw_string_ostream(spelling) << type;
  return "float" + width + "_" + StringRef(spelling).drop_front(1 + width.size()).lower();
}
