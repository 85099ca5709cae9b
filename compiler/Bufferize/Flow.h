// How tensors and buffers pass through reshapes and structured control flow.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Value.h"

namespace tensorc {

/// Whether `op` gives the elements of its first operand, in the same order, under another type.
bool isReshape(Operation *op);

/// The value that `value` is a reshape of, through any number of them.
Value skipReshapes(Value value);

/// The values one of which `merge` is, if it is an argument or result of an `scf` op or the result
/// of a select. Empty otherwise.
SmallVector<Value> getIncomingValues(Value merge);

/// The values that `use` may become: the inverse of the two functions above.
SmallVector<Value> getOutgoingValues(OpOperand &use);

} // namespace tensorc
