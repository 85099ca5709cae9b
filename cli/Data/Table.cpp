#include "cli/Data/Table.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <cmath>
#include <map>
#include <set>

using namespace tensorc;

using Row = std::vector<StringRef>;

/// How far the separator and the header are looked for.
static constexpr size_t sampleRows = 50;
static constexpr size_t sampleBytes = 1 << 20;

static size_t countFilled(const Row &row) { return row.size() - llvm::count(row, ""); }

/// The commonest number of cells, and how many of the first rows have it.
static std::pair<size_t, size_t> findWidth(ArrayRef<Row> rows) {
  std::map<size_t, size_t, std::greater<>> counts = {{1, 0}};
  for (const Row &row : rows.take_front(sampleRows))
    counts[row.size()] += countFilled(row) > 0 ? 1 : 0;
  return *llvm::max_element(counts, llvm::less_second());
}

SmallVector<char> Table::rankSeparators(StringRef text) {
  if (text.consume_front("sep=") && text.size() > 1 && text[1] == '\n')
    return {text[0]};
  // Commas come last, since they may also be decimal marks.
  SmallVector<std::pair<int64_t, char>> ranked;
  constexpr StringLiteral separators = "\t;|,";
  for (auto [position, separator] : llvm::enumerate(separators)) {
    auto [width, count] = findWidth(parseCsv(text.take_front(sampleBytes), separator).rows);
    ranked.emplace_back((width > 1 ? count : 0) * separators.size() - position, separator);
  }
  llvm::sort(ranked, std::greater());
  return llvm::to_vector(llvm::make_second_range(ranked));
}

SmallVector<size_t> Table::findIn(ArrayRef<StringRef> names, StringRef name) {
  auto simplify = [](StringRef text) {
    std::string letters = text.lower();
    llvm::erase_if(letters, [](char c) { return llvm::isASCII(c) && !llvm::isAlnum(c); });
    return letters;
  };
  SmallVector<size_t> same, alike;
  std::string simple = simplify(name);
  for (auto [column, candidate] : llvm::enumerate(names)) {
    if (candidate == name)
      same.push_back(column);
    else if (same.empty() && !simple.empty() && simplify(candidate) == simple)
      alike.push_back(column);
  }
  return same.empty() ? alike : same;
}

static size_t countNumbers(const Row &row) {
  return llvm::count_if(row, [](StringRef cell) {
    return !cell.empty() && (parseCell(cell, '.') || parseCell(cell, ','));
  });
}

/// The first row that is no title: it is all numbers, or has a cell in each column that any row has
/// one in. The first column does not count, since it may be an index without a name.
static const Row *skipTitles(ArrayRef<Row> rows) {
  std::set<size_t> used;
  for (const Row &row : rows)
    for (size_t column = 1; column < row.size(); ++column)
      if (!row[column].empty())
        used.insert(column);
  return llvm::find_if(rows, [&](const Row &row) {
    auto isFilled = [&](size_t column) { return column < row.size() && !row[column].empty(); };
    return countFilled(row) > 0 &&
           (countNumbers(row) == countFilled(row) || llvm::all_of(used, isFilled));
  });
}

/// Whether these are the names that pandas gives to columns that have none: 0, 1, 2 and so on.
static bool isCounting(ArrayRef<StringRef> row) {
  row = row.drop_front(row.front().empty() ? 1 : 0);
  return row.size() > 1 && llvm::all_of(llvm::enumerate(row), [](auto cell) {
           return cell.value() == std::to_string(cell.index());
         });
}

Expected<Table> Table::parse(StringRef text, char separator, ArrayRef<StringRef> wanted) {
  Table table;
  table.separator = separator;
  table.csv = parseCsv(text, separator);
  if (table.csv.isUnfinished)
    return makeError("row {0}: a quote is never closed", table.csv.rows.size() + 1);
  if (text.starts_with("sep="))
    table.csv.rows.front().clear();
  ArrayRef<Row> rows = ArrayRef(table.csv.rows).take_front(sampleRows);
  const Row *untitled = skipTitles(rows), *first = untitled;
  size_t mostFound = 0;
  for (const Row *row = rows.begin(); row != rows.end() && mostFound < wanted.size(); ++row) {
    size_t found =
        llvm::count_if(wanted, [&](StringRef name) { return !findIn(*row, name).empty(); });
    if (found > mostFound)
      std::tie(first, mostFound) = std::pair(row, found);
  }
  bool isHeader = mostFound > 0;
  if (first == rows.end())
    return makeError("there is neither a header nor a row of numbers");

  table.firstRow = first - rows.begin();
  if (first > untitled)
    table.warn(formatv("row {0} is taken to be the header", table.firstRow + 1));
  if (!isHeader && isCounting(*first) && !first->front().empty())
    table.warn(
        formatv("row {0} is taken to be a header that numbers the columns", table.firstRow + 1));
  if (isHeader || isCounting(*first) || 2 * countNumbers(*first) < countFilled(*first)) {
    table.isHeaded = true;
    table.names = *first;
    ++table.firstRow;
  } else {
    table.names.resize(std::max(findWidth(rows).first, first->size()));
  }
  return table;
}

Error Table::selectRecords(bool mayBeAllMissing) {
  size_t end = csv.rows.size();
  while (end > firstRow && countFilled(csv.rows[end - 1]) == 0)
    --end;
  std::optional<size_t> shortRow;
  for (size_t row = firstRow; row < end; ++row) {
    const Row &cells = csv.rows[row];
    // A spreadsheet saves an empty cell of a lone column as a blank line.
    if (countFilled(cells) == 0 && names.size() > 1 && (!mayBeAllMissing || cells.size() < 2))
      continue;
    for (size_t column = names.size(); column < cells.size(); ++column)
      if (!cells[column].empty())
        return blame(row, column, formatv("is beyond the table's {0} columns", names.size()));
    if (!shortRow && !cells.empty() && cells.size() < names.size() && !names[cells.size()].empty())
      shortRow = row;
    records.push_back(row);
  }
  if (shortRow)
    warn(formatv("row {0} has fewer cells than the header; the last are taken to be empty",
                 *shortRow + 1));
  return Error::success();
}

StringRef Table::getCell(size_t row, size_t column) const {
  return column < csv.rows[row].size() ? csv.rows[row][column] : "";
}

Error Table::blame(size_t row, size_t column, const Twine &problem) const {
  auto show = [](StringRef text) {
    return escapeControls(llvm::json::fixUTF8(text.take_front(80)));
  };
  bool isNamed = column < names.size() && !names[column].empty();
  return makeError("row {0}, column {1}: '{2}' {3}", row + 1,
                   isNamed ? "'" + show(names[column]) + "'" : std::to_string(column + 1),
                   show(getCell(row, column)), problem.str());
}

Error Table::chooseDecimalMark(ArrayRef<size_t> columns, StringRef given) {
  if (!given.empty()) {
    decimalMark = given.front();
    return Error::success();
  }
  std::optional<std::pair<size_t, size_t>> doubtful;
  for (size_t row : records) {
    for (size_t column : columns) {
      StringRef cell = getCell(row, column);
      if (cell.find_first_of(".,") == StringRef::npos)
        continue;
      bool suitsPoint = parseCell(cell, '.').has_value();
      if (suitsPoint != parseCell(cell, ',').has_value()) {
        decimalMark = suitsPoint ? '.' : ',';
        return Error::success();
      }
      // Points group digits only where commas are decimal marks, and so cannot part the cells.
      if (suitsPoint && !doubtful && (cell.contains(',') || separator == ';'))
        doubtful = {row, column};
    }
  }
  if (!doubtful)
    return Error::success();
  return blame(doubtful->first, doubtful->second,
               "may have a decimal mark or a thousands separator; pass --decimal . or --decimal ,");
}

Error Table::readNumber(size_t row, size_t column, Array &array, size_t index) const {
  std::optional<long double> number = parseCell(getCell(row, column), decimalMark);
  if (!number && parseCell(getCell(row, column), decimalMark == '.' ? ',' : '.'))
    return blame(row, column, formatv("is not a number with the decimal mark '{0}'", decimalMark));
  if (!number)
    return blame(row, column, "is not a number");
  if (isFloat(array.type)) {
    array.set(index, static_cast<double>(*number));
    if (std::isfinite(array.get(index)) || !std::isfinite(*number))
      return Error::success();
  } else if (std::isnan(*number)) {
    return blame(
        row, column,
        formatv("is a missing value, which {0} cannot hold", tensorc_type_name(array.type)));
  } else if (*number >= -0x1p63L && *number < 0x1p64L) {
    uint64_t bits = *number < 0 ? static_cast<int64_t>(*number) : static_cast<uint64_t>(*number);
    size_t size = tensorc_type_size(array.type);
    std::memcpy(&array.bytes[index * size], &bits, size);
    if (array.get(index) == *number && (array.type != TENSORC_BOOL || bits <= 1))
      return Error::success();
  }
  return blame(row, column, formatv("does not fit {0}", tensorc_type_name(array.type)));
}

Expected<Array> Table::read(ArrayRef<size_t> columns, tensorc_type type) const {
  int64_t shape[] = {getRowCount(), std::ssize(columns)};
  if (type == TENSORC_STRING) {
    std::vector<std::string> strings;
    for (size_t row : records) {
      for (size_t column : columns) {
        if (!llvm::json::isUTF8(strings.emplace_back(getCell(row, column))))
          return blame(row, column, "is not UTF-8; save the file as \"CSV UTF-8\"");
      }
    }
    return Array::ofStrings(shape, std::move(strings));
  }
  Expected<Array> array = Array::create(type, shape);
  for (size_t index = 0; array && index < records.size() * columns.size(); ++index)
    if (Error error = readNumber(records[index / columns.size()], columns[index % columns.size()],
                                 *array, index))
      return error;
  return array;
}
