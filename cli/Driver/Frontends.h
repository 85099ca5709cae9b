// Picks the front end for a model's file, and applies the flags that change the model.
#pragma once

#include "cli/Driver/CompileFlags.h"
#include "frontends/Builder/Model/ModelFolder.h"
#include "frontends/Builder/Model/ModelSummary.h"

#include <optional>

namespace tensorc {

enum class ModelFormat { Onnx, OpenVino, Mlir };

/// The format that a file's ending stands for, in any letter case.
std::optional<ModelFormat> getModelFormat(StringRef path);

/// Null after an error has been reported.
OwningOpRef<ModuleOp> importModel(ModelFolder &folder, MLIRContext &context,
                                  const CompileFlags &flags);

/// Fails, after an error, only if the file cannot be read.
FailureOr<ModelSummary> summarizeModel(StringRef path, MLIRContext &context);

} // namespace tensorc
