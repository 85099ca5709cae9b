// tensorc: the compiler's command line.

#include "cli/CommandLine.h"

using namespace tensorc;

int main(int argc, char **argv) {
  std::variant<Command, ExitStatus> parsed = parseCommandLine(argc, argv);
  if (const auto *status = std::get_if<ExitStatus>(&parsed))
    return static_cast<int>(*status);
  ExitStatus status =
      std::visit([](const auto &command) { return execute(command); }, std::get<Command>(parsed));
  clearProgress();
  return static_cast<int>(status);
}
