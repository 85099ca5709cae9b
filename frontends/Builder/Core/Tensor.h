#pragma once

#include "compiler/Shape/Condition.h"
#include "frontends/Builder/Core/ElementType.h"

namespace tensorc {

/// A value of the model. An axis is static in the type of `value` just when its Dim is a constant.
struct Tensor {
  Value value;
  /// The true type. `value` has its storage type.
  Type elementType;
  Shape shape;
  /// The elements in row-major order, if it is a small tensor of signed integers or bools that
  /// follow from constants and sizes. This is how shape computations fold.
  std::optional<SmallVector<Dim, 0>> elements;

  int64_t getRank() const { return static_cast<int64_t>(shape.size()); }
  bool isStaticallyEmpty() const { return llvm::is_contained(shape, Dim(0)); }
  Dim getElementCount() const { return product(shape); }
  RankedTensorType getType() const { return cast<RankedTensorType>(value.getType()); }
};

using Tensors = SmallVector<Tensor, 2>;

} // namespace tensorc
