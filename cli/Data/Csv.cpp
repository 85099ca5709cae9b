#include "cli/Data/Csv.h"

#include "cli/Files.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>
#include <cmath>

using namespace tensorc;

bool tensorc::isCsvFileName(StringRef path) {
  return hasEnding(path, ".csv") || hasEnding(path, ".tsv") || hasEnding(path, ".txt");
}

/// Takes what follows an opening quote from `text`, up to the `ends` after the closing one. A stray
/// quote is text, so one that is never closed has swallowed the other rows, and gives nothing.
static std::optional<std::string> consumeQuoted(StringRef &text, StringRef blanks, StringRef ends) {
  std::string cell;
  for (size_t quote = 0; (quote = text.find('"')) != StringRef::npos; cell += '"') {
    cell += text.take_front(quote);
    text = text.drop_front(quote + 1);
    if (StringRef rest = text.ltrim(blanks); rest.empty() || ends.contains(rest.front())) {
      text = rest;
      return cell;
    }
    text.consume_front("\"");
  }
  return std::nullopt;
}

CsvRecords tensorc::parseCsv(StringRef text, char separator) {
  const std::string ends = {separator, '\r', '\n'};
  StringRef blanks = separator == ' ' ? "\t" : separator == '\t' ? " " : " \t";
  CsvRecords records;
  while (!(text = text.ltrim(blanks)).empty()) {
    std::vector<StringRef> row;
    for (bool hasCell = text[0] != '\r' && text[0] != '\n'; hasCell;
         hasCell = text.consume_front(StringRef(&separator, 1))) {
      text = text.ltrim(blanks);
      if (!text.consume_front("\"")) {
        StringRef cell = text.take_until([&](char c) { return llvm::is_contained(ends, c); });
        text = text.drop_front(cell.size());
        row.push_back(cell.rtrim(blanks).copy(records.storage));
      } else if (std::optional<std::string> cell = consumeQuoted(text, blanks, ends)) {
        row.push_back(StringRef(*cell).copy(records.storage));
      } else {
        records.isUnfinished = true;
        return records;
      }
    }
    records.rows.push_back(std::move(row));
    text.consume_front("\r");
    text.consume_front("\n");
  }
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
    os << '"' << llvm::join(llvm::split(cell, '"'), "\"\"") << '"';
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
