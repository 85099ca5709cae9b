// tensorc: the compiler's command line.

#include "cli/CommandLine.h"

#include <csignal>
#include <sys/prctl.h>

using namespace tensorc;

/// The Python package names its process, so that no compiler outlives it.
static void endWithParent() {
  const char *parent = std::getenv("TENSORC_PARENT");
  if (!parent)
    return;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (kill(std::atoi(parent), 0) != 0 && errno == ESRCH) // It has ended already.
    std::raise(SIGTERM);
}

static ExitStatus run(int argc, char **argv) {
  std::variant<Command, ExitStatus> parsed = parseCommandLine(argc, argv);
  if (const auto *status = std::get_if<ExitStatus>(&parsed))
    return *status;
  try {
    return std::visit([](const auto &command) { return execute(command); },
                      std::get<Command>(parsed));
  } catch (const std::bad_alloc &) {
    return toExitStatus(reportError("out of memory"));
  }
}

int main(int argc, char **argv) {
  endWithParent();
  ExitStatus status = run(argc, argv);
  clearProgress();
  return static_cast<int>(status);
}
