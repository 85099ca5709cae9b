// Runs linalg ops on arrays.
#pragma once

#include "compiler/Fold/StridedArray.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace tensorc {

/// Whether `op` has static loops, linear indexing maps, and a body of ops that can be evaluated.
bool canInterpret(linalg::LinalgOp op);

/// Whether `op` only rearranges or repeats elements, as a fill, broadcast or transpose does.
bool isView(linalg::LinalgOp op);

/// The operands that the body of `op` reads, and the values that it captures.
SmallVector<Value> getValuesRead(linalg::LinalgOp op);

/// The results of `op`. `lookup` gives each of the values that it reads.
SmallVector<StridedArray> interpret(linalg::LinalgOp op, function_ref<StridedArray(Value)> lookup);

} // namespace tensorc
