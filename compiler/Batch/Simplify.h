// Keeps the IR in the form that the batcher reads best and the later stages expect.
#pragma once

#include "compiler/Shape/DimAnalysis.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tensorc {

/// Gives a simpler form that a Dim has wherever the op runs.
using DimSimplifier = function_ref<Dim(const Dim &, Operation *, DimAnalysis &)>;

/// Recomputes from its Dim each size, offset, loop bound and checked condition under `root`, as
/// early as its symbols allow. Afterwards such a value depends on no more than it must, and no
/// tensor is kept alive just to be asked for its size.
void resolveIndices(Operation *root, DimSimplifier simplifier = nullptr);

/// Folds, merges equal ops, and drops unused ops and carried values.
void cleanUp(func::FuncOp function);

} // namespace tensorc
