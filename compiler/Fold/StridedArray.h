// The values that constant evaluation works on.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinAttributes.h"

#include <memory>

namespace tensorc {

/// A strided view of elements, laid out as in Support/Constants.h. A scalar has rank 0. Slices,
/// transposes and broadcasts share the elements of their source.
struct StridedArray {
  Type elementType;
  SmallVector<int64_t> shape;
  /// In elements. 0 repeats one.
  SmallVector<int64_t> strides;
  /// Only an array that `allocate` made, or a view of one, may be written.
  char *data = nullptr;
  std::shared_ptr<const void> owner;

  /// A dense array of zeros.
  static StridedArray allocate(Type elementType, ArrayRef<int64_t> shape);
  /// The elements of a number or tensor whose data is present.
  static StridedArray view(TypedAttr constant);

  int64_t getElementCount() const;
  StridedArray slice(ArrayRef<int64_t> offsets, ArrayRef<int64_t> sizes,
                     ArrayRef<int64_t> steps = {}) const;
  /// A scalar, repeated.
  StridedArray splat(ArrayRef<int64_t> sizes) const;
  /// The same elements in row-major order; a copy unless they lie that way already.
  StridedArray reshape(ArrayRef<int64_t> sizes) const;
  StridedArray clone() const;
  /// Overwrites the elements with those of `source`, which has the same shape.
  void assign(const StridedArray &source) const;

  /// A constant of `type`, a tensor or a number, that does not refer to any other constant.
  TypedAttr toAttribute(Type type, StringRef name) const;
};

/// Steps `position` to the next in a box of `sizes`, in row-major order. After the last, returns
/// false and starts over.
bool advance(MutableArrayRef<int64_t> position, ArrayRef<int64_t> sizes);

/// The sum of the products of `position` with the first of `strides`.
int64_t getOffset(ArrayRef<int64_t> position, ArrayRef<int64_t> strides);

} // namespace tensorc
