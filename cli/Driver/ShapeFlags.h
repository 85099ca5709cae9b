// The grammar of `--dim` and `--shape`.
#pragma once

#include "cli/Console.h"
#include "frontends/Builder/Model/ImportOptions.h"

namespace tensorc {

/// `NAME=N`, `NAME=MIN..MAX`, `NAME=MIN..` or `NAME=..MAX`. A later flag replaces an earlier one.
Error parseDimFlag(StringRef text, ImportOptions &options);

/// `INPUT=D,D,...`, where each D is a number, a name or `?`. Nothing after `=` means a scalar.
Error parseShapeFlag(StringRef text, ImportOptions &options);

/// An axis as `--shape` takes it: `?` if the flag cannot hold its name.
std::string spellAxis(const Axis &axis);

} // namespace tensorc
