// The results of `check` as a table, and as JSON, JUnit and HTML files.
#pragma once

#include "cli/Zoo/CaseResult.h"

namespace tensorc {

/// Prints a row for each case as it becomes known, so that a log shows how far a run got.
class ResultTable {
public:
  ResultTable(raw_ostream &os, size_t nameWidth);
  void add(const CaseResult &result);

private:
  void printRow(ArrayRef<std::string> cells, raw_ostream::Colors color);

  raw_ostream &os;
  size_t nameWidth;
};

/// Such as `5 cases: 3 pass, 2 mismatch (1 expected failure)`.
std::string summarize(ArrayRef<CaseResult> results);

bool hasFailure(ArrayRef<CaseResult> results);

void printJsonReport(ArrayRef<CaseResult> results, raw_ostream &os);
void printJunitReport(ArrayRef<CaseResult> results, raw_ostream &os);
void printHtmlReport(ArrayRef<CaseResult> results, raw_ostream &os);

Expected<std::vector<CaseResult>> readJsonReport(StringRef path);

} // namespace tensorc
