// What happens when the compiler itself is at fault, or runs out of memory.
#pragma once

#include "compiler/Support/Llvm.h"

#include <string>

namespace tensorc {

/// Has each pass and each pattern that runs in `context` put the `Blame` on its op.
void blameActions(MLIRContext &context);

/// A step of a compilation, and how to describe it if it does not return.
struct GuardedStep {
  MLIRContext &context;
  StringRef modelPath;
  /// Such as `the 'fuse' stage`.
  std::string name;
  /// Writes files, and returns the arguments of `tensorc compile` that take the step again, or
  /// nothing if it cannot.
  function_ref<std::string()> writeReproducer;
  /// Whether the step is there to judge the model, so that every error of its is a refusal.
  bool isJudge = false;
};

/// Runs `work`. If it crashes, fails with no error, or has an error that is not a refusal, prints
/// the step, the nodes at fault, the cause and a reproducer, and ends the process. It also ends it
/// if memory runs out.
LogicalResult runGuarded(const GuardedStep &step, function_ref<LogicalResult()> work);

} // namespace tensorc
