// The systems that a model can be compiled for: a row for each architecture of each.
#pragma once

#include "compiler/Target/Target.h"
#include "mlir/IR/BuiltinOps.h"

namespace tensorc {

class ObjectFormat;

/// Which CPUs a platform has, and what it can tell about them. Targets.cpp describes each.
enum class CpuFamily { X86, Arm, AppleArm, Wasm };

struct Platform {
  /// The one that a triple names, however it is spelled. An architecture alone means Linux with
  /// glibc. Null if there is none, or this build has no runtime for it.
  static const Platform *find(StringRef triple);
  /// That of a target which `resolveTargets` gave.
  static const Platform &of(const Target &target) { return *find(target.triple); }
  static const Platform &getHost();
  /// Those that this build has a runtime for.
  static SmallVector<const Platform *> getAll();

  /// A file that runtime/Platforms.cmake built for this platform; empty if there is none.
  StringRef getFile(StringRef fileName) const;

  /// Refuses weights that a library of this platform cannot hold.
  LogicalResult checkWeightBytes(Location loc, uint64_t bytes) const;

  /// As users write it, and as LLVM does.
  StringLiteral name, triple;
  /// That of the embedded files.
  StringLiteral folder;
  const ObjectFormat &format;
  CpuFamily cpus;
  /// What a library has code for unless `--cpu` says, when this is not the host.
  StringLiteral defaultCpus;
  /// The embedded files that a shared library is linked with, after the runtime.
  StringLiteral libraries;
  /// What the system's loader can take, with room left for the code.
  uint64_t weightLimitBytes = UINT64_MAX;
};

/// Refuses a model that has just been imported, if its constants alone are too large for its
/// target.
LogicalResult checkFitsTarget(ModuleOp module);

} // namespace tensorc
