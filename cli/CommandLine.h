// Parses arguments. CLI11 is slow to compile, so every flag is declared in this one place.
#pragma once

#include "cli/Commands.h"
#include "cli/Console.h"

namespace tensorc {

/// A command, or the status to exit with now that help or a usage error has been printed.
std::variant<Command, ExitStatus> parseCommandLine(int argc, char **argv);

/// Adds the flags of one line of a manifest to `settings`.
Error parseCaseSettings(ArrayRef<std::string> words, CaseSettings &settings);

/// Prints the message, and returns the status for wrong usage.
ExitStatus reportUsage(const Twine &text);

/// Reports that compile flags were given with a library.
ExitStatus reportLateFlag(const CompileFlags &flags);

inline ExitStatus toExitStatus(LogicalResult result) {
  return succeeded(result) ? ExitStatus::Success : ExitStatus::Failure;
}

/// Prints the error, if there is one.
inline ExitStatus toExitStatus(Error error) { return toExitStatus(reportError(std::move(error))); }

} // namespace tensorc
