// Numbers and tables for people to read, and JSON for programs.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/Support/JSON.h"

namespace tensorc {

/// Three digits and a unit, such as `41.3 ms`, `25.6 M` and `97.8 MiB`.
std::string formatSeconds(double seconds);
std::string formatCount(double count);
std::string formatBytes(double bytes);

/// Such as `1 case` or `3 cases`.
std::string formatPlural(size_t count, StringRef noun);

/// Prints rows in columns. Each letter of `alignment` is `l` or `r`, for one column.
void printTable(raw_ostream &os, StringRef alignment, ArrayRef<std::vector<std::string>> rows,
                unsigned indent = 0);

/// The columns that `printTable` takes for the rows, with the gap after the last.
size_t getTableWidth(ArrayRef<std::vector<std::string>> rows);

/// `text` in at most `width` columns, with `...` for what is cut from that side.
std::string elideStart(StringRef text, size_t width);
std::string elideEnd(StringRef text, size_t width);

/// Names in a model are any bytes. These replace those that are not UTF-8.
std::string toUtf8(StringRef text);
llvm::json::Value toJson(StringRef text);

/// Prints `value` indented, with a final newline.
void printJson(raw_ostream &os, llvm::json::Value value);

/// `text` as the content or the attribute of an XML or HTML element.
std::string escapeMarkup(StringRef text);

} // namespace tensorc
