#include "cli/Driver/CrashGuard.h"

#include "cli/Console.h"
#include "cli/Explain/Locations.h"
#include "compiler/Support/Focus.h"
#include "mlir/IR/Action.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/Signals.h"

#include <csignal>
#include <cstdlib>
#include <new>

using namespace tensorc;

void tensorc::focusOnActions(MLIRContext &context) {
  context.registerActionHandler([](function_ref<void()> act, const tracing::Action &action) {
    std::optional<Focus> focus;
    if (ArrayRef<IRUnit> units = action.getContextIRUnits(); !units.empty())
      if (auto *op = dyn_cast<Operation *>(units.front()))
        focus.emplace(op->getLoc());
    act();
  });
}

static void installHandlers() {
  llvm::sys::PrintStackTraceOnErrorSignal("tensorc");
  llvm::CrashRecoveryContext::Enable();
  // The first of those makes a spare stack. Only there can a handler survive an overflow.
  struct sigaction action = {};
  sigaction(SIGSEGV, nullptr, &action);
  action.sa_flags |= SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
}

/// Made beforehand, since nothing can be allocated when it is needed.
static std::string outOfMemoryMessage;

[[noreturn]] static void exitOutOfMemory() {
  clearProgress();
  llvm::errs() << outOfMemoryMessage;
  llvm::sys::RunInterruptHandlers();
  std::_Exit(EXIT_FAILURE);
}

[[noreturn]] static void exitAfterCrash(const GuardedStep &step) {
  std::optional<Location> focus = Focus::get();
  std::string nodes = focus ? describeNodes(*focus) : "";
  printMessage(MessageKind::Error, step.modelPath + ": internal error in " + step.name +
                                       (nodes.empty() ? "" : ", at " + nodes) +
                                       "; this is a fault of tensorc, not of the model");
  if (std::string arguments = step.writeReproducer(); !arguments.empty())
    printMessage(MessageKind::Note, "`tensorc compile " + arguments + "` reproduces this");
  // No destructor can be trusted now.
  std::_Exit(internalErrorStatus);
}

LogicalResult tensorc::runGuarded(const GuardedStep &step, function_ref<LogicalResult()> work) {
  [[maybe_unused]] static bool isInstalled = (installHandlers(), true);
  outOfMemoryMessage =
      formatv("error: {0}: out of memory in {1}\n", escapeControls(step.modelPath), step.name);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { exitOutOfMemory(); });
  llvm::scope_exit restore([outer = std::set_new_handler(exitOutOfMemory)] {
    std::set_new_handler(outer);
    llvm::remove_bad_alloc_error_handler();
  });

  llvm::CrashRecoveryContext recovery;
  recovery.DumpStackAndCleanupOnFailure = true;
  LogicalResult result = failure();
  if (!recovery.RunSafely([&] { result = work(); }))
    exitAfterCrash(step);
  return result;
}
