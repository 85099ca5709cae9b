#include "cli/Driver/CrashGuard.h"

#include "cli/Commands.h"
#include "cli/Console.h"
#include "cli/Explain/Locations.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/Refusal.h"
#include "mlir/IR/Action.h"
#include "mlir/IR/Operation.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/Signals.h"

#include <csignal>
#include <cstdlib>
#include <new>

using namespace tensorc;

void tensorc::blameActions(MLIRContext &context) {
  context.registerActionHandler([](function_ref<void()> act, const tracing::Action &action) {
    std::optional<Blame> blame;
    if (ArrayRef<IRUnit> units = action.getContextIRUnits(); !units.empty())
      if (auto *op = dyn_cast<Operation *>(units.front()))
        blame.emplace(op->getLoc());
    act();
  });
}

static void installHandlers() {
  // LLVM calls `exit` on some of its errors, with the status that would blame the model. What is
  // local to a thread is destroyed first, while all that a report needs is still there.
  static thread_local llvm::scope_exit abortOnExit([] {
    if (llvm::CrashRecoveryContext::GetCurrent())
      std::abort();
  });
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

[[noreturn]] static void exitWithInternalError(const GuardedStep &step,
                                               std::optional<Location> blame,
                                               ArrayRef<std::string> causes = {}) {
  std::string nodes = blame ? describeNodes(*blame) : "";
  printMessage(MessageKind::Error, step.modelPath + ": internal error in " + step.name +
                                       (nodes.empty() ? "" : ", at " + nodes) +
                                       "; this is a fault of tensorc, not of the model");
  for (const std::string &cause : causes)
    printMessage(MessageKind::Note, cause);
  if (std::string arguments = step.writeReproducer(); !arguments.empty())
    printMessage(MessageKind::Note, "`tensorc compile " + arguments + "` reproduces this");
  // No destructor can be trusted now.
  std::_Exit(static_cast<int>(ExitStatus::InternalError));
}

static LogicalResult catchCrashes(const GuardedStep &step, function_ref<LogicalResult()> work) {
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
    exitWithInternalError(step, Blame::get());
  return result;
}

LogicalResult tensorc::runGuarded(const GuardedStep &step, function_ref<LogicalResult()> work) {
  bool isRefused = false;
  std::optional<Location> place;
  std::vector<std::string> causes;
  ScopedDiagnosticHandler handler(&step.context, [&](Diagnostic &diagnostic) {
    bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
    isRefused |= isError && (step.isJudge || isRefusal(diagnostic));
    if (isRefused || !isError)
      return failure(); // The next handler prints it.
    if (!place)
      place = getNodes(diagnostic.getLocation()).empty() ? Blame::get() : diagnostic.getLocation();
    causes.push_back(diagnostic.str());
    return success();
  });
  LogicalResult result = catchCrashes(step, work);
  if (!causes.empty() || (failed(result) && !isRefused))
    exitWithInternalError(step, place, causes);
  return result;
}
