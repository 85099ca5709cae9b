#include "cli/Execute/Columns.h"

#include "cli/Data/Table.h"
#include "cli/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <charconv>
#include <cmath>

using namespace tensorc;

namespace {
/// Where an input comes from.
struct Source {
  const tensorc_port *port;
  /// -1 if the model leaves it open.
  int64_t width;
  /// From `--columns`.
  SmallVector<StringRef> names;
  SmallVector<size_t> columns;
};
} // namespace

static Expected<std::vector<Source>> listSources(Ports ports, const CsvFlags &flags,
                                                 std::vector<CsvRecords> &storage) {
  std::vector<Source> sources;
  for (const tensorc_port *port : ports) {
    uint32_t form = tensorc_port_form(port).flags;
    if (port->rank < 1 || port->rank > 2 || form & (TENSORC_FORM_SEQUENCE | TENSORC_FORM_MAP))
      return makeError("input '{0}' is neither a vector nor a matrix, so a table cannot fill it",
                       port->name);
    sources.push_back({port, port->rank == 1 ? 1 : port->axes[1].size});
  }
  for (StringRef flag : flags.columns) {
    auto source = llvm::find_if(sources, [&](const Source &s) {
      return flag.consume_front(std::string(s.port->name) + "=");
    });
    auto isWide = [](const Source &s) { return s.width != 1; };
    if (source == sources.end() && (sources.size() == 1 || llvm::count_if(sources, isWide) == 1))
      source = sources.size() == 1 ? sources.begin() : llvm::find_if(sources, isWide);
    if (source == sources.end())
      return makeError("--columns must say for which of {0} it is, as in --columns {1}=a,b",
                       formatNames(ports), ports.front()->name);
    for (ArrayRef<StringRef> names : storage.emplace_back(parseCsv(flag, ',')).rows)
      llvm::append_range(source->names, names);
  }
  return sources;
}

static std::string listNames(const Table &table) {
  if (!table.hasHeader())
    return "the file has no header";
  constexpr size_t mostNames = 40;
  std::string names = llvm::join(table.getNames().take_front(mostNames), "', '");
  return "the file has '" + escapeControls(llvm::json::fixUTF8(names)) +
         (table.getNames().size() > mostNames ? "' and more" : "'");
}

static Error findNamedColumns(const Table &table, Source &source, bool isOnlyInput) {
  SmallVector<StringRef> names = source.names;
  if (names.empty() && source.width <= 1 && !table.find(source.port->name).empty())
    names = {source.port->name};
  if (names.empty() && source.width == 1 && !isOnlyInput)
    names = {source.port->name};
  for (StringRef name : names) {
    SmallVector<size_t> found = table.find(name);
    if (found.size() != 1)
      return makeError("{0} column '{1}'; {2}",
                       found.empty() ? "there is no" : "there is more than one", name,
                       listNames(table));
    source.columns.push_back(found.front());
  }
  return Error::success();
}

/// The columns that no input has taken. One without a name holds the rows' labels, or nothing.
static SmallVector<size_t> findOtherColumns(const Table &table, ArrayRef<Source> sources) {
  SmallVector<size_t> others;
  for (auto [column, name] : llvm::enumerate(table.getNames())) {
    auto hasIt = [&](const Source &source) { return llvm::is_contained(source.columns, column); };
    if (llvm::none_of(sources, hasIt) &&
        (!table.hasHeader() || (!name.empty() && name != "Unnamed: 0")))
      others.push_back(column);
  }
  return others;
}

static Expected<Table> findColumns(StringRef text, char separator,
                                   MutableArrayRef<Source> sources) {
  SmallVector<StringRef> wanted;
  for (Source &source : sources) {
    source.columns.clear();
    llvm::append_range(wanted, source.names);
    if (source.names.empty() && source.width == 1)
      wanted.push_back(source.port->name);
  }
  Expected<Table> table = Table::parse(text, separator, wanted);
  if (!table)
    return table;
  for (Source &source : sources)
    if (Error error = findNamedColumns(*table, source, sources.size() == 1))
      return error;
  for (Source &source : sources) {
    if (source.columns.empty()) {
      source.columns = findOtherColumns(*table, sources);
      if (table->hasHeader())
        table->warn(formatv("input '{0}' takes the columns in the file's order, which must be that "
                            "of training, unless --columns names them; {1}",
                            source.port->name, listNames(*table)));
    }
    if (source.columns.empty() || (source.width >= 0 && source.width != std::ssize(source.columns)))
      return makeError(
          "input '{0}' takes {1} columns, not {2}; name them in the order of training, "
          "as in --columns {0}=a,b; {3}",
          source.port->name, source.width < 0 ? "some" : std::to_string(source.width),
          source.columns.size(), listNames(*table));
  }
  bool areFloats = llvm::all_of(sources, [](const Source &s) { return isFloat(s.port->type); });
  if (Error error = table->selectRecords(areFloats))
    return error;
  return table;
}

/// The commas in a lone column look like separators. A less likely separator is taken only if the
/// header then has the names that are wanted, since any file can be read as one column.
static Expected<Table> openTable(StringRef text, MutableArrayRef<Source> sources) {
  SmallVector<char> separators = Table::rankSeparators(text);
  Expected<Table> table = findColumns(text, separators.front(), sources);
  for (char separator : llvm::drop_begin(separators)) {
    if (table)
      break;
    Expected<Table> other = findColumns(text, separator, sources);
    auto isNamed = [&](const Source &source) {
      return !source.names.empty() || !other->find(source.port->name).empty();
    };
    if (other && llvm::all_of(sources, isNamed))
      std::swap(table, other);
    llvm::consumeError(other.takeError());
  }
  return table;
}

static Expected<std::vector<Array>>
readTable(StringRef path, StringRef text, MutableArrayRef<Source> sources, StringRef decimalMark) {
  Expected<Table> table = openTable(text, sources);
  if (!table)
    return table.takeError();
  SmallVector<size_t> numeric;
  for (const Source &source : sources)
    if (source.port->type != TENSORC_STRING)
      llvm::append_range(numeric, source.columns);
  if (Error error = table->chooseDecimalMark(numeric, decimalMark))
    return error;
  for (const std::string &warning : table->getWarnings())
    printMessage(MessageKind::Warning, path + ": " + warning);

  std::vector<Array> arrays;
  for (const Source &source : sources) {
    if (int64_t rows = source.port->axes[0].size; rows >= 0 && rows != table->getRowCount())
      return makeError("there are {0} rows, but input '{1}' is declared with {2}; compile it with "
                       "--shape {1}=rows{3}",
                       table->getRowCount(), source.port->name, rows,
                       source.port->rank == 1 ? "" : "," + std::to_string(source.columns.size()));
    Expected<Array> array = table->read(source.columns, source.port->type);
    if (!array)
      return array.takeError();
    array->name = source.port->name;
    array->shape.resize(source.port->rank);
    arrays.push_back(std::move(*array));
  }
  return arrays;
}

Expected<std::vector<Array>> tensorc::readColumns(StringRef path, Ports ports,
                                                  const CsvFlags &flags) {
  Expected<std::string> text = readTextFile(path);
  if (!text)
    return text.takeError();
  std::vector<CsvRecords> storage;
  Expected<std::vector<Source>> sources = listSources(ports, flags, storage);
  if (!sources)
    return prefixError(path, sources.takeError());
  Expected<std::vector<Array>> arrays = readTable(path, *text, *sources, flags.decimalMark);
  if (!arrays)
    return prefixError(path, arrays.takeError());
  return arrays;
}

/// A float has the fewest digits that read back as itself.
static std::string formatCell(const Array &array, size_t index) {
  if (array.type == TENSORC_STRING)
    return array.strings[index];
  if (!isFloat(array.type))
    return array.formatElement(index);
  long double number = std::isnan(array.get(index)) ? NAN : array.get(index);
  std::array<char, 32> text{};
  char *end = array.type == TENSORC_F64
                  ? std::to_chars(text.begin(), text.end(), static_cast<double>(number)).ptr
                  : std::to_chars(text.begin(), text.end(), static_cast<float>(number)).ptr;
  return {text.begin(), end};
}

static bool isMaps(const Array &result) {
  return result.type == TENSORC_SEQUENCE &&
         llvm::all_of(result.items, [](const Array &item) { return item.type == TENSORC_MAP; });
}

static size_t countRows(const Array &result) {
  return isMaps(result) ? result.items.size() : result.shape.empty() ? 1 : result.shape.front();
}

/// Adds the names of the result's columns to `header`, and returns their number.
static size_t nameColumns(const Array &result, std::vector<std::string> &header) {
  size_t before = header.size();
  if (!isMaps(result)) {
    int64_t width = 1;
    for (size_t axis = 1; axis < result.shape.size(); ++axis)
      width *= result.shape[axis];
    for (int64_t column = 0; column < width; ++column)
      header.push_back(width == 1 ? result.name : result.name + "_" + std::to_string(column));
  } else if (!result.items.empty()) {
    const Array &keys = result.items.front().items[0];
    for (size_t column = 0; column < keys.size(); ++column)
      header.push_back(result.name + "_" + formatCell(keys, column));
  }
  return header.size() - before;
}

Error tensorc::printColumns(ArrayRef<Array> results, raw_ostream &os) {
  std::vector<std::string> cells;
  SmallVector<size_t> widths;
  for (const Array &result : results) {
    if (!isMaps(result) && (result.isContainer() || result.type == TENSORC_NONE))
      return makeError("output '{0}' is no table; pass --output-dir", result.name);
    if (countRows(result) != countRows(results.front()))
      return makeError("output '{0}' has {1} rows and '{2}' has {3}, so they make no table; pass "
                       "--output-dir",
                       results.front().name, countRows(results.front()), result.name,
                       countRows(result));
    widths.push_back(nameColumns(result, cells));
  }
  printCsvRow(cells, os);
  for (size_t row = 0; row < countRows(results.front()); ++row) {
    cells.clear();
    for (auto [result, width] : llvm::zip_equal(results, widths))
      for (size_t column = 0; column < width; ++column)
        cells.push_back(isMaps(result) ? formatCell(result.items[row].items[1], column)
                                       : formatCell(result, row * width + column));
    printCsvRow(cells, os);
  }
  return Error::success();
}
