// The ONNX front end.
#pragma once

#include "frontends/Builder/Model/ImportOptions.h"
#include "frontends/Builder/Model/ModelFolder.h"
#include "mlir/IR/OwningOpRef.h"

namespace tensorc {

/// Imports an `.onnx` or `.onnxtxt` file, or returns null after a diagnostic. Large weights stay in
/// the mapped file.
OwningOpRef<ModuleOp> importOnnx(ModelFolder &folder, MLIRContext &context,
                                 const ImportOptions &options);

struct SupportedOp {
  /// Empty for the default domain.
  std::string domain;
  std::string name;
  /// The first opset in which it is supported.
  int64_t since;
  /// Whether it is imported through the function body that ONNX defines for it.
  bool isExpanded = false;
};

/// Sorted by domain and name.
std::vector<SupportedOp> listOnnxOps();

} // namespace tensorc
