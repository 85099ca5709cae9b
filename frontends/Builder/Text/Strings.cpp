#include "frontends/Builder/Text/Strings.h"

namespace tensorc {

Tensor createStrings(Builder &b, ArrayRef<StringRef> strings, ArrayRef<int64_t> shape) {
  auto ids = llvm::map_to_vector(strings, [&](StringRef text) { return b.intern(text); });
  return b.constant(DenseIntElementsAttr::get(RankedTensorType::get(shape, b.getI64Type()), ids),
                    getStringType(b.getContext()));
}

} // namespace tensorc
