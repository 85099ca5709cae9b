// The file that `tune` writes and `--schedules` reads.
#pragma once

#include "cli/Console.h"
#include "compiler/Tile/Candidates.h"

namespace tensorc {

using Schedules = SmallVector<std::pair<func::FuncOp, KernelSchedule>>;

/// The kernels are those of `module`, whose target the file records.
Error writeSchedules(StringRef path, ModuleOp module, const Schedules &schedules);

/// Puts the file's schedules on the kernels that they were found for, in the modules for its CPU.
/// A schedule that finds no kernel gets a warning.
Error applySchedules(StringRef path, ArrayRef<ModuleOp> modules);

} // namespace tensorc
