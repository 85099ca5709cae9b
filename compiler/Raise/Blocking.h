// Keeps the memory of a raised loop in bounds, by raising it a block of trips at a time.
#pragma once

#include "compiler/Raise/LiftPlan.h"

namespace tensorc {

/// How many trips to compute at once: `plan.trips.count` if all. Fails if the size of a temporary
/// is not known before the loop.
FailureOr<Dim> chooseBlockSize(const LiftPlan &plan, DimAnalysis &dims, int64_t budgetBytes);

/// Puts a loop over blocks of trips around the loop, which is left to do one block and is normal.
void splitIntoBlocks(const Trips &trips, const Dim &blockSize);

} // namespace tensorc
