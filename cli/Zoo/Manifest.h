// The file of `check --expect`: on each line, a pattern of case names and the flags for them.
//
//   bert/*     --dim batch=1 --rtol 1e-2
//   detector   --xfail=unsupported --reason "needs RoiAlign"
#pragma once

#include "cli/Commands.h"
#include "cli/Console.h"

namespace tensorc {

class Manifest {
public:
  /// Every line is checked now, so that a slip shows before any case has run.
  static Expected<Manifest> read(StringRef path);

  /// `settings`, changed by each line that matches `name`, in order.
  CaseSettings apply(StringRef name, CaseSettings settings);

  /// Warns of each line that `apply` has never matched.
  void warnOfUnusedLines() const;

private:
  struct Line {
    /// `file:line`.
    std::string place;
    std::string pattern;
    std::vector<std::string> flags;
    bool isUsed = false;
  };
  std::vector<Line> lines;
};

} // namespace tensorc
