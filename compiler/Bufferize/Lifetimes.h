// When each temporary of the model's function is in use.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace tensorc {

struct Temporary {
  memref::AllocOp alloc;
  /// Positions in the text of the function, both inclusive. A use in a loop that the allocation
  /// precedes lasts until that loop ends.
  int64_t begin;
  int64_t end;
  /// The op that ends at `end`.
  Operation *lastUser;
  /// Whether it outlives the iteration that allocated it, so that `end` means nothing.
  bool isCarried = false;
};

/// Every allocation of `function`, in order.
SmallVector<Temporary> findTemporaries(func::FuncOp function);

} // namespace tensorc
