#include "frontends/Builder/NarrowTypes.h"

#include "frontends/Builder/Builder.h"

namespace tensorc {

static Scalar refuse(Builder &b, Type narrow, Type result) {
  (void)b.error("arithmetic on " + getTypeName(narrow) + " is not supported");
  return {b, b.getDimValues().getConstant(b.getZeroAttr(getStorageType(result))), result};
}

Scalar decodeNarrow(const Scalar &element) {
  return refuse(element.getBuilder(), element.getType(), getComputeType(element.getType()));
}

Scalar encodeNarrow(const Scalar &value, Type type, const NarrowingOptions &) {
  return refuse(value.getBuilder(), type, type);
}

} // namespace tensorc
