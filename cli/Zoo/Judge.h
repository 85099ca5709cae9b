// Decides whether a case's result should fail the command.
#pragma once

#include "cli/Commands.h"
#include "cli/Zoo/CaseResult.h"

#include <map>

namespace tensorc {

class Judge {
public:
  /// Reads the command's baseline, if it has one.
  static Expected<Judge> create(const CheckCommand &command);

  /// Sets the verdict of `result`, and the note that explains it.
  void decide(CaseResult &result, const CaseSettings &settings) const;

  /// Warns of the cases that the baseline has and `results` lack.
  void warnOfMissingCases(ArrayRef<CaseResult> results) const;

private:
  std::pair<Verdict, std::string> compareWithBaseline(const CaseResult &result) const;

  std::map<std::string, CaseResult> baseline;
  std::optional<double> maxSlowdown;
};

} // namespace tensorc
