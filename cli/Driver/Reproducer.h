// The files from which an internal error can be brought about again.
//
// Each function writes to the temporary folder, and returns the arguments for `tensorc compile` as
// a shell takes them. After printing why it could not write, it returns nothing.
#pragma once

#include "cli/Driver/CompileFlags.h"
#include "frontends/Builder/Model/ModelFolder.h"
#include "mlir/IR/BuiltinOps.h"

namespace tensorc {

/// Writes them under `folder` from now on, for a process whose temporary folder ends with it.
void keepReproducersIn(StringRef folder);

/// For import: a copy of the files that have been read so far.
std::string writeReproducer(const ModelFolder &folder, const CompileFlags &flags);

/// For a later step: the module that it started from.
std::string writeReproducer(ModuleOp input, const CompileFlags &flags);

} // namespace tensorc
