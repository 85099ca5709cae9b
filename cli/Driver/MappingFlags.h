// The grammar of `--batch`, `--vmap` and `--vmap-out`.
#pragma once

#include "cli/Console.h"
#include "cli/Driver/CompileFlags.h"
#include "compiler/Batch/MapModel.h"
#include "frontends/Builder/Model/ImportOptions.h"

namespace tensorc {

/// `NAME[=AXIS],...`
Expected<std::vector<Mapping::Choice>> parseAxesFlag(StringRef text);

/// The mappings that the flags ask for, innermost first. A `--dim` that names the dimension of one
/// is moved from `options` to it.
Expected<std::vector<Mapping>> getMappings(const CompileFlags &flags, ImportOptions &options);

} // namespace tensorc
