#pragma once

#include <string>
#include <vector>

namespace tensorc {

/// How the CSV files among the inputs are read.
struct CsvFlags {
  /// Each is `[INPUT=]NAME,...`.
  std::vector<std::string> columns;
  /// Empty if the file is to show it.
  std::string decimalMark;
};

} // namespace tensorc
