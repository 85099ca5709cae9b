// What happens when the compiler itself is at fault.
#pragma once

#include "compiler/Support/Llvm.h"

namespace tensorc {

/// The exit status after an internal error: `EX_SOFTWARE` of sysexits.h.
constexpr int internalErrorStatus = 70;

/// Runs `work`. If it crashes or fails an assertion, prints a stack trace, calls `explain`, and
/// ends the process.
LogicalResult runGuarded(function_ref<LogicalResult()> work, function_ref<void()> explain);

} // namespace tensorc
