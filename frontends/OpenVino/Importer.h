// The front end for OpenVINO IR, versions 10 and 11.
#pragma once

#include "frontends/Builder/Model/ImportOptions.h"
#include "frontends/Builder/Model/ModelFolder.h"
#include "frontends/Builder/Model/ModelSummary.h"
#include "mlir/IR/OwningOpRef.h"

namespace tensorc {

/// Imports an `.xml` file, or returns null after a diagnostic that gives the line and the layer.
/// The weights are in the `.bin` file of the same name, and large ones stay mapped.
OwningOpRef<ModuleOp> importOpenVino(ModelFolder &folder, MLIRContext &context,
                                     const ImportOptions &options);

/// Describes the file, even if it does not import. Fails after a diagnostic.
FailureOr<ModelSummary> summarizeOpenVino(StringRef path, MLIRContext &context);

/// The name of each supported op, with the first opset in which it is supported. Sorted by name.
std::vector<std::pair<std::string, int64_t>> listOpenVinoOps();

} // namespace tensorc
