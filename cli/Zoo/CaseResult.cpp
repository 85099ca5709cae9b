#include "cli/Zoo/CaseResult.h"

#include "cli/Text.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace tensorc;
namespace json = llvm::json;

static constexpr StringLiteral statusNames[] = {"pass",        "unverified", "skipped", "mismatch",
                                                "unsupported", "error",      "crash",   "timeout"};

StringRef tensorc::getName(Status status) { return statusNames[static_cast<int>(status)]; }

StringRef tensorc::getName(Verdict verdict) {
  constexpr StringLiteral names[] = {
      "ok",     "fixed",           "expected failure", "known failure",
      "failed", "unexpected pass", "regression"};
  return names[static_cast<int>(verdict)];
}

std::optional<Status> tensorc::parseStatus(StringRef name) {
  const auto *found = llvm::find(statusNames, name);
  if (found == std::end(statusNames))
    return std::nullopt;
  return static_cast<Status>(found - statusNames);
}

std::string CaseResult::getDetails() const {
  SmallVector<StringRef> parts = {message, note};
  if (bisection)
    parts.push_back(bisection->message);
  llvm::erase(parts, "");
  return llvm::join(parts, "\n");
}

/// JSON has no infinity, so null stands for it.
static json::Value finiteOrNull(double number) {
  return std::isfinite(number) ? json::Value(number) : nullptr;
}

namespace tensorc {

static json::Value toJSON(const WorstError &worst) {
  return json::Object{{"data_set", toJson(worst.dataSet)},
                      {"output", toJson(worst.output)},
                      {"index", worst.index},
                      {"actual", worst.actual},
                      {"expected", worst.expected},
                      {"error", finiteOrNull(worst.error)},
                      {"share_of_tolerance", finiteOrNull(worst.share)}};
}

static bool fromJSON(const json::Value &value, WorstError &worst, json::Path path) {
  std::optional<double> error;
  std::optional<double> share;
  json::ObjectMapper fields(value, path);
  bool isValid = fields && fields.map("data_set", worst.dataSet) &&
                 fields.map("output", worst.output) && fields.map("index", worst.index) &&
                 fields.map("actual", worst.actual) && fields.map("expected", worst.expected) &&
                 fields.map("error", error) && fields.map("share_of_tolerance", share);
  worst.error = error.value_or(HUGE_VAL);
  worst.share = share.value_or(HUGE_VAL);
  return isValid;
}

static json::Value toJSON(const Bisection &bisection) {
  return json::Object{{"node", toJson(bisection.node)},
                      {"op", toJson(bisection.op)},
                      {"reproducer", toJson(bisection.reproducer)},
                      {"message", toJson(bisection.message)}};
}

} // namespace tensorc

bool tensorc::fromJSON(const json::Value &value, Bisection &bisection, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.mapOptional("node", bisection.node) &&
         fields.mapOptional("op", bisection.op) &&
         fields.mapOptional("reproducer", bisection.reproducer) &&
         fields.map("message", bisection.message);
}

json::Value tensorc::toJSON(const CaseResult &result) {
  return json::Object{{"name", toJson(result.name)},
                      {"status", getName(result.status)},
                      {"verdict", getName(result.verdict)},
                      {"message", toJson(result.message)},
                      {"note", toJson(result.note)},
                      {"log", toJson(result.log)},
                      {"data_sets", result.dataSetCount},
                      {"worst", result.worst ? toJSON(*result.worst) : nullptr},
                      {"compile_seconds", result.compileSeconds},
                      {"run_seconds", result.runSeconds},
                      {"total_seconds", result.totalSeconds},
                      {"bisect", result.bisection ? toJSON(*result.bisection) : nullptr}};
}

bool tensorc::fromJSON(const json::Value &value, CaseResult &result, json::Path path) {
  std::string statusName;
  json::ObjectMapper fields(value, path);
  if (!fields || !fields.map("name", result.name) || !fields.map("status", statusName))
    return false;
  std::optional<Status> status = parseStatus(statusName);
  if (!status) {
    path.field("status").report("unknown status");
    return false;
  }
  result.status = *status;
  return fields.mapOptional("message", result.message) &&
         fields.mapOptional("data_sets", result.dataSetCount) &&
         fields.map("worst", result.worst) &&
         fields.map("compile_seconds", result.compileSeconds) &&
         fields.map("run_seconds", result.runSeconds);
}
