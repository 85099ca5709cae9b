// One view of the four ops that read or write a box of a tensor.
#pragma once

#include "compiler/Batch/Axes.h"
#include "llvm/ADT/SmallBitVector.h"

namespace tensorc {

/// A `tensor.extract`, `tensor.extract_slice`, `tensor.insert` or `tensor.insert_slice`.
struct Subset {
  static std::optional<Subset> match(Operation *op);

  bool isWrite() const { return part != op->getResult(0); }
  int64_t getRank() const { return std::ssize(offsets); }

  Operation *op;
  Value tensor;
  /// The scalar or tensor that is read or written.
  Value part;
  Sizes offsets;
  Sizes sizes;
  Sizes strides;
  /// The axes of `tensor` that `part` lacks.
  llvm::SmallBitVector dropped;
};

} // namespace tensorc
