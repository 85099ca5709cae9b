// A model's inputs and outputs as the columns of CSV files.
#pragma once

#include "cli/Execute/CsvFlags.h"
#include "cli/Execute/Session.h"

namespace tensorc {

/// An array for each of `ports`. An input of one column takes the column of its name. A wider one
/// takes those that `--columns` lists, or else all that are left, in the file's order.
Expected<std::vector<Array>> readColumns(StringRef path, Ports ports, const CsvFlags &flags);

/// A header and a row for each entry of the results' first axis. An output of several columns
/// numbers them, as in `scores_0`, and one of maps names them by its keys.
Error printColumns(ArrayRef<Array> results, raw_ostream &os);

} // namespace tensorc
