// Counts the arithmetic of contractions: matrix products, convolutions and their kin.
#pragma once

#include "cli/Explain/Shapes.h"

namespace tensorc {

/// Two for each multiply-add in `op`, which is on tensors. A loop whose trip count follows from the
/// shapes counts that many times; any other region counts once.
Dim countFlops(Operation *op, const Shapes &shapes);

} // namespace tensorc
