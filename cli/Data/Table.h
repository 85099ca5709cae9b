// A CSV file as a table with named columns, however a spreadsheet has saved it.
#pragma once

#include "cli/Data/Array.h"
#include "cli/Data/Csv.h"

namespace tensorc {

class Table {
public:
  /// The separators with which `text` may have been written, the likeliest first.
  static SmallVector<char> rankSeparators(StringRef text);

  /// The header is the first row that holds the most of `wanted`, or else the first that is no
  /// title. A table that starts with numbers has none.
  static Expected<Table> parse(StringRef text, char separator, ArrayRef<StringRef> wanted);

  /// Empty for a column that has none.
  ArrayRef<StringRef> getNames() const { return names; }
  bool hasHeader() const { return isHeaded; }
  /// The columns called `name`: exactly, or else but for letter case and punctuation, which
  /// exporters change.
  SmallVector<size_t> find(StringRef name) const { return findIn(names, name); }

  /// Checks the rows' lengths, and drops the rows that are no records. One whose cells are all
  /// empty is a record if it may be one of missing values, and others follow it.
  Error selectRecords(bool mayBeAllMissing);
  int64_t getRowCount() const { return std::ssize(records); }

  /// Settles the decimal mark by the cells of `columns`, unless it is `given`.
  Error chooseDecimalMark(ArrayRef<size_t> columns, StringRef given);
  /// A `[rows, columns]` array.
  Expected<Array> read(ArrayRef<size_t> columns, tensorc_type type) const;

  /// What has been assumed, which the user should know.
  void warn(std::string assumption) { warnings.push_back(std::move(assumption)); }
  ArrayRef<std::string> getWarnings() const { return warnings; }

private:
  static SmallVector<size_t> findIn(ArrayRef<StringRef> names, StringRef name);
  StringRef getCell(size_t row, size_t column) const;
  Error blame(size_t row, size_t column, const Twine &problem) const;
  Error readNumber(size_t row, size_t column, Array &array, size_t index) const;

  CsvRecords csv;
  char separator = ',';
  char decimalMark = '.';
  bool isHeaded = false;
  size_t firstRow = 0;
  std::vector<StringRef> names;
  std::vector<size_t> records;
  std::vector<std::string> warnings;
};

} // namespace tensorc
