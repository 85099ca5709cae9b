// tensorc: the compiler's command line.

#include "cli/CommandLine.h"

using namespace tensorc;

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
  ExitStatus status = run(argc, argv);
  clearProgress();
  return static_cast<int>(status);
}
