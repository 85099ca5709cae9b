// How far `--quantize` moves a model's outputs.
#pragma once

#include "cli/Execute/Session.h"

namespace tensorc {

/// Runs the model with and without `--quantize`, on the files of `--input` flags or on seeded
/// inputs, and prints a note for each output. `library`, if not empty, is the quantised model,
/// compiled for this machine.
LogicalResult reportDrift(StringRef model, CompileFlags flags, ArrayRef<std::string> inputFlags,
                          StringRef library);

} // namespace tensorc
