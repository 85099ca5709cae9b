// The text of CSV files: records of cells, and the numbers in them.
#pragma once

#include "cli/Console.h"
#include "llvm/Support/Allocator.h"

#include <vector>

namespace tensorc {

bool isCsvFileName(StringRef path);

struct CsvRecords {
  /// A blank line has no cells, so that record n is the row that a spreadsheet numbers n + 1.
  std::vector<std::vector<StringRef>> rows;
  /// Whether the text ends inside quotes, which opened in the row after the last.
  bool isUnfinished = false;
  llvm::BumpPtrAllocator storage;
};
CsvRecords parseCsv(StringRef text, char separator);

/// With commas, and with quotes where they are needed.
void printCsvRow(ArrayRef<std::string> cells, raw_ostream &os);

/// Whether the cell is empty, or says that it has no value, as `NA` and `NULL` do.
bool isMissing(StringRef cell);

/// The number in a cell whose decimal mark is `.` or `,`. Its digits may be grouped in threes. A
/// missing value is NaN, and `TRUE` is 1. Any 64-bit integer is exact.
std::optional<long double> parseCell(StringRef cell, char decimalMark);

} // namespace tensorc
