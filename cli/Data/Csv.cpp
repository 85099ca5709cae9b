#include "cli/Data/Csv.h"

#include "cli/Files.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>
#include <csv.h>

using namespace tensorc;

bool tensorc::isCsvFileName(StringRef path) {
  return hasEnding(path, ".csv") || hasEnding(path, ".tsv") || hasEnding(path, ".txt");
}

CsvRecords tensorc::parseCsv(StringRef text, char separator) {
  CsvRecords records;
  records.rows.emplace_back();
  auto addCell = [](void *data, size_t size, void *target) {
    auto &records = *static_cast<CsvRecords *>(target);
    records.rows.back().push_back(StringRef(static_cast<char *>(data), size).copy(records.storage));
  };
  auto endRow = [](int, void *target) { static_cast<CsvRecords *>(target)->rows.emplace_back(); };
  csv_parser parser;
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, separator);
  csv_set_blk_size(&parser, 1 << 16);
  csv_parse(&parser, text.data(), text.size(), addCell, endRow, &records);
  // A stray quote inside a cell is text, but one that is never closed has swallowed other rows.
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  records.isUnfinished = csv_fini(&parser, addCell, endRow, &records) != 0;
  csv_free(&parser);
  records.rows.pop_back();
  return records;
}

void tensorc::printCsvRow(ArrayRef<std::string> cells, raw_ostream &os) {
  llvm::ListSeparator comma(",");
  for (StringRef cell : cells) {
    os << comma;
    if (!cell.empty() && cell == cell.trim() && cell.find_first_of(",\"\r\n") == StringRef::npos) {
      os << cell;
      continue;
    }
    std::string quoted(2 * cell.size() + 2, '\0');
    quoted.resize(csv_write(quoted.data(), quoted.size(), cell.data(), cell.size()));
    os << quoted;
  }
  os << "\n";
}

static constexpr StringLiteral noBreakSpace = "\u00a0";

static StringRef trimSpaces(StringRef cell) {
  do
    cell = cell.trim();
  while (cell.consume_front(noBreakSpace) || cell.consume_back(noBreakSpace));
  return cell;
}

bool tensorc::isMissing(StringRef cell) {
  static constexpr StringLiteral words[] = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"};
  cell = trimSpaces(cell);
  return llvm::any_of(words, [&](StringRef word) { return cell.equals_insensitive(word); });
}

/// Takes the digits before the decimal mark from `text`, without what groups them.
static std::string consumeWholePart(StringRef &text, char decimalMark) {
  StringRef first = text.take_while(llvm::isDigit);
  text = text.drop_front(first.size());
  std::string digits = first.str();
  if (first.empty() || first.size() > 3 || first.front() == '0')
    return digits;
  const StringRef marks[] = {
      decimalMark == '.' ? "," : ".", " ", "'", noBreakSpace, "\u202f", "\u2019"};
  for (StringRef mark : marks) {
    while (text.starts_with(mark) &&
           text.substr(mark.size()).take_while(llvm::isDigit).size() == 3) {
      digits += text.substr(mark.size(), 3);
      text = text.substr(mark.size() + 3);
    }
  }
  return digits;
}

template <typename Number>
static std::optional<Number> parseWhole(StringRef text) {
  Number number{};
  auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<long double> tensorc::parseCell(StringRef cell, char decimalMark) {
  cell = trimSpaces(cell);
  if (isMissing(cell))
    return NAN;
  if (cell.equals_insensitive("true") || cell.equals_insensitive("false"))
    return cell.equals_insensitive("true") ? 1 : 0;
  long double sign = cell.consume_front("-") || cell.consume_front("\u2212") ? -1 : 1;
  if (sign > 0)
    cell.consume_front("+");
  std::string plain = consumeWholePart(cell, decimalMark);
  if (cell.consume_front(StringRef(&decimalMark, 1)))
    plain += '.';
  if (cell.contains('.') || cell.starts_with("-"))
    return std::nullopt;
  plain += cell;
  if (std::optional<uint64_t> integer = parseWhole<uint64_t>(plain))
    return sign * *integer;
  std::optional<double> real = parseWhole<double>(plain);
  return real ? std::optional(sign * *real) : std::nullopt;
}
