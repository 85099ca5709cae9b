// What became of one case, and its form in a JSON report.
#pragma once

#include "cli/Zoo/Compare.h"
#include "llvm/Support/JSON.h"

namespace tensorc {

/// What happened.
enum class Status { Pass, Unverified, Skipped, Mismatch, Unsupported, Error, Crash, Timeout };

/// What that means, given the manifest and the baseline.
enum class Verdict { Ok, Fixed, ExpectedFailure, KnownFailure, Failed, UnexpectedPass, Regression };

StringRef getName(Status status);
StringRef getName(Verdict verdict);
std::optional<Status> parseStatus(StringRef name);

inline bool isFailure(Status status) { return status >= Status::Mismatch; }
/// Whether it makes the command fail.
inline bool isFailure(Verdict verdict) { return verdict >= Verdict::Failed; }

/// What `--bisect` found.
struct Bisection {
  /// Empty if no node is to blame.
  std::string node;
  std::string op;
  std::string reproducer;
  std::string message;
};

struct CaseResult {
  std::string name;
  Status status = Status::Error;
  Verdict verdict = Verdict::Ok;
  /// Why it has this status, and why this verdict.
  std::string message;
  std::string note;
  /// What the process printed, if it crashed.
  std::string log;
  /// Whether the crash was an internal error of the compiler.
  bool isInternalError = false;
  int64_t dataSetCount = 0;
  std::optional<WorstError> worst;
  std::optional<double> compileSeconds;
  std::optional<double> runSeconds;
  /// All the time that the case's process took.
  double totalSeconds = 0;
  std::optional<Bisection> bisection;

  /// The message, the note and the bisection's message, a line for each that there is.
  std::string getDetails() const;
};

llvm::json::Value toJSON(const CaseResult &result);

/// Reads what a case's process finds out, which is all that a baseline needs too.
bool fromJSON(const llvm::json::Value &value, CaseResult &result, llvm::json::Path path);
bool fromJSON(const llvm::json::Value &value, Bisection &bisection, llvm::json::Path path);

} // namespace tensorc
