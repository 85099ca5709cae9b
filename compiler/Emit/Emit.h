// The back end: from modules of the LLVM dialect to a library and its header.
#pragma once

#include "compiler/Target/Target.h"
#include "mlir/IR/BuiltinOps.h"

#include <optional>
#include <string>
#include <vector>

namespace tensorc {

enum class EmitKind { Shared, Static, Object, Asm, Llvm };

struct EmitOptions {
  /// For `Asm` and `Llvm`, `-` is standard output.
  std::string path;
  EmitKind kind = EmitKind::Shared;
  /// The header is NAME.h beside the output, and declares `NAME_model()`. Characters that C forbids
  /// in a symbol become `_`.
  std::string name = "model";
  /// The compile flags, as the library reports them. Leave out paths, for reproducible bytes.
  std::string flags;
};

/// One target for each of `cpus`. An empty `triple` is this machine's. No `cpus` means this
/// machine's CPU, or another platform's usual ones; `all` is several. An error, at `loc`, lists the
/// valid choices.
FailureOr<std::vector<Target>> resolveTargets(Location loc, StringRef triple,
                                              ArrayRef<std::string> cpus);

/// Writes the output and its header, whole or not at all. `modules` are one model after the `llvm`
/// stage, once for each CPU; they are left in an unspecified state.
LogicalResult emit(ArrayRef<ModuleOp> modules, const EmitOptions &options);

/// The `tensorc_type` of a port's element type, if it has one.
std::optional<int32_t> getAbiType(Type elementType);

/// The project's version, such as `0.1.0`.
StringRef getVersion();

} // namespace tensorc
