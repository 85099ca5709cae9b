// Carries out a plan.
#pragma once

#include "compiler/Raise/LiftPlan.h"

namespace tensorc {

/// Emits the plan's ops before its loop, and leaves in the loop only what has to be there. Dead ops
/// and unused carried values remain to be cleaned up. Cannot fail.
void lift(const LiftPlan &plan, DimAnalysis &dims);

} // namespace tensorc
