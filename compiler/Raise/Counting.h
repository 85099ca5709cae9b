// Counters, and the number of trips that they allow a loop.
#pragma once

#include "compiler/Shape/DimAnalysis.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tensorc {

/// The invariant amount that each trip of `loop` adds to the integer `carried` to give `next`.
std::optional<Dim> matchCounter(Value carried, Value next, Operation *loop, DimAnalysis &dims);

/// Replaces a loop whose number of trips is known when it starts by a normal `scf.for`. Otherwise
/// remarks on why it stays.
FailureOr<scf::ForOp> countTrips(scf::WhileOp loop);

} // namespace tensorc
