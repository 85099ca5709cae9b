#include "cli/Driver/CrashGuard.h"

#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/Signals.h"

#include <cstdlib>

using namespace tensorc;

LogicalResult tensorc::runGuarded(function_ref<LogicalResult()> work,
                                  function_ref<void()> explain) {
  [[maybe_unused]] static bool isInstalled = [] {
    llvm::sys::PrintStackTraceOnErrorSignal("tensorc");
    llvm::CrashRecoveryContext::Enable();
    return true;
  }();
  llvm::CrashRecoveryContext recovery;
  recovery.DumpStackAndCleanupOnFailure = true;
  LogicalResult result = failure();
  if (recovery.RunSafely([&] { result = work(); }))
    return result;
  explain();
  // No destructor can be trusted now.
  std::_Exit(internalErrorStatus);
}
