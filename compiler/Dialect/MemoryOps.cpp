#include "compiler/Dialect/Ops.h"

using namespace tensorc;

OpFoldResult BufferBytesOp::fold(FoldAdaptor adaptor) {
  uint64_t bytes = getScale();
  for (Attribute factor : adaptor.getFactors()) {
    auto constant = dyn_cast_or_null<IntegerAttr>(factor);
    if (!constant)
      return {};
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, constant.getInt());
  }
  bytes = llvm::alignTo(std::min<uint64_t>(bytes, limit), alignment);
  return IntegerAttr::get(getType(), static_cast<int64_t>(bytes));
}

LogicalResult OutputOp::verify() {
  if (std::ssize(getSizes()) != getType().getRank())
    return emitOpError("needs one size for each axis");
  return success();
}

LogicalResult ExtendOp::verify() {
  if (std::ssize(getSizes()) != getType().getRank())
    return emitOpError("needs one size for each axis");
  if (getAxis() >= getSizes().size() || !getType().isDynamicDim(getAxis()))
    return emitOpError("must grow along a dynamic axis");
  return success();
}
