#include "cli/Zoo/Judge.h"

#include "cli/Text.h"
#include "cli/Zoo/Reports.h"
#include "llvm/ADT/StringSet.h"

using namespace tensorc;

Expected<Judge> Judge::create(const CheckCommand &command) {
  Judge judge;
  judge.maxSlowdown = command.maxSlowdown;
  if (command.baseline.empty())
    return judge;
  Expected<std::vector<CaseResult>> results = readJsonReport(command.baseline);
  if (!results)
    return results.takeError();
  for (CaseResult &result : *results)
    judge.baseline[result.name] = result;
  return judge;
}

std::pair<Verdict, std::string> Judge::compareWithBaseline(const CaseResult &result) const {
  auto found = baseline.find(result.name);
  if (found == baseline.end() || found->second.status == Status::Skipped)
    return {isFailure(result.status) ? Verdict::Failed : Verdict::Ok, ""};
  const CaseResult &before = found->second;
  std::string change = formatv("it was '{0}' in the baseline", getName(before.status));

  if (isFailure(result.status))
    return {result.status == before.status ? Verdict::KnownFailure : Verdict::Regression, change};
  bool wasCompared = before.status == Status::Pass || before.status == Status::Mismatch;
  if (wasCompared && result.status != Status::Pass)
    return {Verdict::Regression, change};
  if (isFailure(before.status))
    return {Verdict::Fixed, change};

  // Below this, a ratio of two times says more about the machine than about the model.
  constexpr double noiseSeconds = 1e-4;
  if (maxSlowdown && result.runSeconds && before.runSeconds &&
      *result.runSeconds > std::max(*before.runSeconds * *maxSlowdown, noiseSeconds))
    return {Verdict::Regression,
            "a run took " + formatSeconds(*before.runSeconds) + " in the baseline"};
  return {Verdict::Ok, ""};
}

void Judge::decide(CaseResult &result, const CaseSettings &settings) const {
  StringRef expected = settings.expectedFailure;
  std::string note;
  if (result.status == Status::Skipped) {
    result.note = settings.reason;
    return;
  }
  if (expected.empty()) {
    std::tie(result.verdict, note) = compareWithBaseline(result);
  } else if (!isFailure(result.status)) {
    result.verdict = Verdict::UnexpectedPass;
    note = "the manifest says that it fails";
  } else if (expected == "any" || expected == getName(result.status)) {
    result.verdict = Verdict::ExpectedFailure;
    note = settings.reason.empty() ? "the manifest says so" : settings.reason;
  } else {
    result.verdict = Verdict::Failed;
    note = formatv("the manifest expects '{0}'", expected);
  }
  if (!note.empty())
    result.note = formatv("{0}: {1}", getName(result.verdict), note);
}

void Judge::warnOfMissingCases(ArrayRef<CaseResult> results) const {
  llvm::StringSet<> names;
  for (const CaseResult &result : results)
    names.insert(result.name);
  auto missing = llvm::filter_to_vector(llvm::make_first_range(baseline),
                                        [&](StringRef name) { return !names.contains(name); });
  if (!missing.empty())
    printMessage(MessageKind::Warning,
                 formatv("the baseline has {0} that did not run, such as '{1}'",
                         formatPlural(missing.size(), "case"), missing.front()));
}
