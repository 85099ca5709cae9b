// Tensors of strings. `getStringType` says how they are held.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// A constant of `shape`, or a constant vector.
Tensor createStrings(Builder &b, ArrayRef<StringRef> strings, ArrayRef<int64_t> shape);
inline Tensor createStrings(Builder &b, ArrayRef<StringRef> strings) {
  return createStrings(b, strings, std::ssize(strings));
}

/// The same value as a tensor of `i64`. A string that equals no constant has a greater id than all.
inline Tensor getStringIds(const Tensor &strings) {
  return {strings.value, getStorageType(strings.elementType), strings.shape};
}
inline Tensor getStringsOf(const Tensor &ids) {
  return {ids.value, getStringType(ids.value.getContext()), ids.shape};
}

} // namespace tensorc
