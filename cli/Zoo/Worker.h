// Checks one case in a child process, and makes sense of how that process ended.
#pragma once

#include "cli/Commands.h"
#include "cli/Zoo/CaseResult.h"
#include "cli/Zoo/Cases.h"
#include "cli/Zoo/ProcessPool.h"

namespace tensorc {

/// In the child: compiles, runs and compares, and records the result in `folder`. On a mismatch,
/// the inputs that showed it are left in `getMismatchInputs(folder)` as N.npy.
LogicalResult checkCase(const Case &found, const CaseSettings &settings, StringRef folder);

std::string getMismatchInputs(StringRef folder);

/// In the parent: what `checkCase` recorded, or how its process failed. Also suits any other work
/// on `found` that prints its errors.
CaseResult readResult(const Case &found, const ProcessPool::Outcome &outcome);

} // namespace tensorc
