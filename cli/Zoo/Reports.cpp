#include "cli/Zoo/Reports.h"

#include "cli/Files.h"
#include "cli/Text.h"
#include "compiler/Emit/Emit.h"
#include "frontends/Builder/Model/FileContents.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/WithColor.h"

#include <map>

using namespace tensorc;
namespace json = llvm::json;

/// Grows only when a field goes or changes its meaning.
static constexpr int64_t formatVersion = 1;

static constexpr char reportPage[] =
#include "cli/Zoo/report.html.inc"
    ;

static const std::vector<std::string> headings = {"STATUS", "CASE",        "COMPILE",
                                                  "RUN",    "WORST ERROR", "WHERE"};

static std::vector<std::string> getCells(const CaseResult &result) {
  auto formatTime = [](std::optional<double> time) { return time ? formatSeconds(*time) : "-"; };
  const std::optional<WorstError> &worst = result.worst;
  return {getName(result.status).str(),
          result.name,
          formatTime(result.compileSeconds),
          formatTime(result.runSeconds),
          worst ? formatv("{0}", llvm::format("%.2g", worst->error)).str() : "-",
          worst && worst->error > 0 ? worst->formatPlace() + " in " + worst->dataSet : ""};
}

static bool isVerified(const CaseResult &result) {
  return result.status == Status::Pass && !isFailure(result.verdict);
}

bool tensorc::hasFailure(ArrayRef<CaseResult> results) {
  return llvm::any_of(results, [](const CaseResult &result) { return isFailure(result.verdict); });
}

ResultTable::ResultTable(raw_ostream &os, size_t nameWidth)
    : os(os), nameWidth(std::clamp<size_t>(nameWidth, 4, 60)) {
  printRow(headings, raw_ostream::SAVEDCOLOR);
}

void ResultTable::printRow(ArrayRef<std::string> cells, raw_ostream::Colors color) {
  clearProgress();
  llvm::WithColor(os, color, /*Bold=*/true) << llvm::left_justify(cells[0], 13);
  std::string rest = formatv("{0} {1,8} {2,8} {3,12}  {4}",
                             llvm::left_justify(escapeControls(cells[1]), nameWidth), cells[2],
                             cells[3], cells[4], escapeControls(cells[5]));
  os << StringRef(rest).rtrim() << "\n";
}

void ResultTable::add(const CaseResult &result) {
  printRow(getCells(result), isFailure(result.verdict) ? raw_ostream::RED
                             : isVerified(result)      ? raw_ostream::GREEN
                                                       : raw_ostream::YELLOW);
  if (std::string details = result.getDetails(); !details.empty())
    for (StringRef line : llvm::split(details, '\n'))
      os.indent(15) << escapeControls(line) << "\n";
  os.flush();
}

template <typename Key>
static std::map<Key, int64_t> tally(ArrayRef<CaseResult> results, Key CaseResult::*field) {
  std::map<Key, int64_t> counts;
  for (const CaseResult &result : results)
    ++counts[result.*field];
  return counts;
}

std::string tensorc::summarize(ArrayRef<CaseResult> results) {
  auto list = [](const auto &counts) {
    auto format = [](const auto &entry) {
      return formatv("{0} {1}", entry.second, getName(entry.first)).str();
    };
    return llvm::join(llvm::map_range(counts, format), ", ");
  };
  std::map<Verdict, int64_t> verdicts = tally(results, &CaseResult::verdict);
  verdicts.erase(Verdict::Ok);
  verdicts.erase(Verdict::Failed);
  return formatPlural(results.size(), "case") + (results.empty() ? "" : ": ") +
         list(tally(results, &CaseResult::status)) +
         (verdicts.empty() ? "" : " (" + list(verdicts) + ")");
}

void tensorc::printJsonReport(ArrayRef<CaseResult> results, raw_ostream &os) {
  json::Object counts;
  for (auto [status, count] : tally(results, &CaseResult::status))
    counts[getName(status)] = count;
  printJson(os, json::Object{{"format_version", formatVersion},
                             {"tensorc_version", getVersion()},
                             {"success", !hasFailure(results)},
                             {"counts", std::move(counts)},
                             {"cases", json::Array(results)}});
}

Expected<std::vector<CaseResult>> tensorc::readJsonReport(StringRef path) {
  Expected<std::string> text = readTextFile(path);
  if (!text)
    return text.takeError();
  if (Error error = checkBracketNesting(*text))
    return prefixError(path, std::move(error));
  Expected<json::Value> report = json::parse(*text);
  if (!report)
    return prefixError(path + ": this is not JSON", report.takeError());
  json::Path::Root root("the report");
  json::ObjectMapper fields(*report, root);
  int64_t version = 0;
  std::vector<CaseResult> results;
  if (fields && fields.map("format_version", version) && version != formatVersion)
    return makeError("{0}: the report's format is version {1}, and this release reads version {2}",
                     path, version, formatVersion);
  if (version != formatVersion || !fields.map("cases", results))
    return prefixError(path + ": this is not a report of `tensorc check --json`", root.getError());
  return results;
}

/// JUnit's element for what is not a verified pass. A wrong result is a `failure`, and a case that
/// got no result is an `error`.
static StringRef getJunitElement(const CaseResult &result) {
  if (!isFailure(result.verdict))
    return isVerified(result) ? "" : "skipped";
  return result.status > Status::Mismatch ? "error" : "failure";
}

void tensorc::printJunitReport(ArrayRef<CaseResult> results, raw_ostream &os) {
  std::map<StringRef, int> counts;
  double seconds = 0;
  for (const CaseResult &result : results) {
    ++counts[getJunitElement(result)];
    seconds += result.totalSeconds;
  }
  std::string totals =
      formatv(R"(name="tensorc check" tests="{0}" failures="{1}" errors="{2}" skipped="{3}" )"
              R"(time="{4:f3}")",
              results.size(), counts["failure"], counts["error"], counts["skipped"], seconds);
  os << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
     << "<testsuites " << totals << ">\n  <testsuite " << totals << ">\n";
  for (const CaseResult &result : results) {
    os << formatv(R"(    <testcase classname="tensorc.check" name="{0}" time="{1:f3}">)",
                  escapeMarkup(result.name), result.totalSeconds);
    std::string details = result.getDetails();
    if (StringRef element = getJunitElement(result); !element.empty())
      os << formatv(R"(<{0} type="{1}" message="{2}">{3}</{0}>)", element, getName(result.status),
                    escapeMarkup(StringRef(details).split('\n').first),
                    escapeMarkup(details + "\n" + result.log));
    std::string figures;
    for (auto [heading, cell] : llvm::zip_equal(headings, getCells(result)))
      figures += StringRef(heading).lower() + ": " + cell + "\n";
    os << "<system-out>" << escapeMarkup(figures) << "</system-out></testcase>\n";
  }
  os << "  </testsuite>\n</testsuites>\n";
}

void tensorc::printHtmlReport(ArrayRef<CaseResult> results, raw_ostream &os) {
  auto [before, after] = StringRef(reportPage).split("@CONTENT@");
  os << before << "<p>" << summarize(results) << "</p>\n<table>\n<tr>";
  for (StringRef heading : headings)
    os << "<th>" << heading.lower() << "</th>";
  os << "</tr>\n";

  std::vector<CaseResult> failuresFirst;
  for (bool wantsFailures : {true, false})
    llvm::copy_if(results, std::back_inserter(failuresFirst), [&](const CaseResult &result) {
      return isFailure(result.verdict) == wantsFailures;
    });
  for (const CaseResult &result : failuresFirst) {
    os << "<tbody class="
       << (isFailure(result.verdict) ? "bad"
           : isVerified(result)      ? "good"
                                     : "other")
       << "><tr>";
    for (const std::string &cell : getCells(result))
      os << "<td>" << escapeMarkup(cell) << "</td>";
    os << "</tr>";
    if (std::string details = result.getDetails(); !details.empty())
      os << "<tr><td></td><td colspan=5><pre>"
         << escapeMarkup(result.log.empty() ? details : details + "\n" + result.log)
         << "</pre></td></tr>";
    os << "</tbody>\n";
  }
  os << "</table>" << after;
}
