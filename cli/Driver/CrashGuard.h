// What happens when the compiler itself is at fault, or runs out of memory.
#pragma once

#include "compiler/Support/Llvm.h"

#include <string>

namespace tensorc {

/// Has each pass and each pattern that runs in `context` put the `Focus` on its op.
void focusOnActions(MLIRContext &context);

/// A step of a compilation, and how to describe it if it does not return.
struct GuardedStep {
  MLIRContext &context;
  StringRef modelPath;
  /// Such as `the 'fuse' stage`.
  std::string name;
  /// Writes files, and returns the arguments of `tensorc compile` that take the step again, or
  /// nothing if it cannot.
  function_ref<std::string()> writeReproducer;
};

/// Runs `work`. If it crashes or fails an assertion, prints a stack trace, the step, the nodes in
/// focus and a reproducer, and ends the process. It also ends it if memory runs out.
LogicalResult runGuarded(const GuardedStep &step, function_ref<LogicalResult()> work);

/// As `runGuarded`, for work on a model that has been accepted: a failure that is not a refusal
/// ends the process as a crash does.
LogicalResult runInfallible(const GuardedStep &step, function_ref<LogicalResult()> work);

} // namespace tensorc
