// Describes an ONNX file without importing it.
#pragma once

#include "frontends/Builder/Model/ModelSummary.h"

namespace tensorc {

/// Fails, after a diagnostic, only if the file cannot be parsed.
FailureOr<ModelSummary> summarizeOnnx(StringRef path, MLIRContext &context);

} // namespace tensorc
