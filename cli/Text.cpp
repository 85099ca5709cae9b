#include "cli/Text.h"

#include "cli/Console.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Unicode.h"

#include <cmath>

using namespace tensorc;

static std::string formatScaled(double value, double step, ArrayRef<StringRef> units) {
  for (; value >= 999.5 && units.size() > 1; value /= step)
    units = units.drop_front();
  int decimals = value >= 99.95 || value == std::floor(value) ? 0 : value >= 9.995 ? 1 : 2;
  return formatv("{0}{1}", llvm::format("%.*f", decimals, value), units.front());
}

std::string tensorc::formatSeconds(double seconds) {
  return formatScaled(seconds * 1e6, 1000, {" us", " ms", " s"});
}

std::string tensorc::formatCount(double count) {
  return formatScaled(count, 1000, {"", " k", " M", " G", " T"});
}

std::string tensorc::formatBytes(double bytes) {
  return formatScaled(bytes, 1024, {" B", " KiB", " MiB", " GiB", " TiB"});
}

std::string tensorc::formatPlural(size_t count, StringRef noun) {
  return formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

static size_t getWidth(StringRef text) {
  int width = llvm::sys::unicode::columnWidthUTF8(text);
  return width < 0 ? text.size() : width;
}

static SmallVector<size_t> getColumnWidths(ArrayRef<std::vector<std::string>> rows) {
  SmallVector<size_t> widths;
  for (const std::vector<std::string> &row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::max(width, getWidth(escapeControls(cell)));
  }
  return widths;
}

size_t tensorc::getTableWidth(ArrayRef<std::vector<std::string>> rows) {
  SmallVector<size_t> widths = getColumnWidths(rows);
  return llvm::sum_of(widths) + 2 * widths.size();
}

static bool continuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

// No character takes more columns than bytes.
std::string tensorc::elideStart(StringRef text, size_t width) {
  std::string shown = escapeControls(text);
  if (getWidth(shown) <= width)
    return shown;
  return "..." + StringRef(shown).take_back(width - 3).drop_while(continuesCharacter).str();
}

std::string tensorc::elideEnd(StringRef text, size_t width) {
  std::string shown = escapeControls(text);
  if (getWidth(shown) <= width)
    return shown;
  size_t end = width - 3;
  while (end > 0 && continuesCharacter(shown[end]))
    --end;
  return shown.substr(0, end) + "...";
}

void tensorc::printTable(raw_ostream &os, StringRef alignment,
                         ArrayRef<std::vector<std::string>> rows, unsigned indent) {
  SmallVector<size_t> widths = getColumnWidths(rows);
  for (const std::vector<std::string> &row : rows) {
    std::string line(indent, ' ');
    for (auto [side, width, cell] : llvm::zip(alignment, widths, row)) {
      std::string text = escapeControls(cell);
      std::string padding(width - getWidth(text), ' ');
      line += (side == 'r' ? padding + text : text + padding) + "  ";
    }
    os << StringRef(line).rtrim(' ') << "\n";
  }
}

std::string tensorc::toUtf8(StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

llvm::json::Value tensorc::toJson(StringRef text) { return toUtf8(text); }

void tensorc::printJson(raw_ostream &os, llvm::json::Value value) {
  llvm::json::OStream(os, /*IndentSize=*/2).value(value);
  os << "\n";
}

std::string tensorc::escapeMarkup(StringRef text) {
  std::string escaped;
  llvm::raw_string_ostream os(escaped);
  // XML has no way to write most control characters, nor U+FFFE and U+FFFF.
  std::string valid = toUtf8(text);
  for (StringRef banned : {"\uFFFE", "\uFFFF"})
    valid = llvm::join(llvm::split(valid, banned), "\uFFFD");
  llvm::interleave(
      llvm::split(valid, '\n'), os,
      [&](StringRef line) { llvm::printHTMLEscaped(escapeControls(line), os); }, "&#10;");
  return escaped;
}
