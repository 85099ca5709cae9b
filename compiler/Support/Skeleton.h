// Tells which pieces of IR are copies of one computation.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Operation.h"

#include <vector>

namespace tensorc {

/// What is left of some IR without its constants and the values that it takes from outside. Two
/// pieces with equal `words` compute the same function of their `openUses`.
struct Skeleton {
  explicit Skeleton(Operation *op);
  /// Its arguments count as its own.
  explicit Skeleton(Block &block);

  std::vector<uintptr_t> words;
  /// In order. Their values' types are no part of the words.
  SmallVector<OpOperand *> openUses;

private:
  void add(Operation *op);
  void add(Block &block);
  void define(Value value);

  DenseMap<Value, uintptr_t> numbers;
};

} // namespace tensorc
