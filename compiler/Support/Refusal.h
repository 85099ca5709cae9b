// After import, an error is a fault of the compiler unless it is a refusal.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Diagnostics.h"

namespace tensorc {

inline constexpr StringLiteral refusalMark = "tensorc.refusal";

/// An error whose cause is the model, a flag or the machine, so that the user can remove it.
inline InFlightDiagnostic refuse(Location loc) {
  InFlightDiagnostic error = emitError(loc);
  error.getUnderlyingDiagnostic()->getMetadata().emplace_back(StringRef(refusalMark));
  return error;
}

inline bool isRefusal(Diagnostic &diagnostic) {
  return llvm::any_of(diagnostic.getMetadata(), [](const DiagnosticArgument &mark) {
    return mark.getKind() == DiagnosticArgument::DiagnosticArgumentKind::String &&
           mark.getAsString() == refusalMark;
  });
}

} // namespace tensorc
