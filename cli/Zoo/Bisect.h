// `check --bisect`. The search needs ONNX Runtime or OpenVINO, so it is in Python, in bisect/.
#pragma once

#include "cli/Zoo/Worker.h"

namespace tensorc {

/// In a child: searches with the inputs in the folder `inputs`, writes a small case to
/// `reproducer`, and records what it found in `folder`.
LogicalResult bisect(const Case &found, const CaseSettings &settings, StringRef inputs,
                     StringRef reproducer, StringRef folder);

/// In the parent: what `bisect` recorded, or why it could not.
Bisection readBisection(const ProcessPool::Outcome &outcome);

} // namespace tensorc
