// The machine that code is generated for. Passes read it from the module, never from the host.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace tensorc {

/// Lives in the module's `tensorc.target` attribute.
struct Target {
  std::string triple = "x86_64-unknown-linux-gnu";
  std::string cpu = "x86-64-v3";
  /// In LLVM's spelling, and complete: those that `cpu` implies are listed too.
  std::string features = "+sse4.2,+avx,+avx2,+fma,+f16c";
  /// No Winograd and no reordered floating-point sums.
  bool strictMath = false;

  /// A module without the attribute gets the defaults above.
  static Target read(Operation *op);
  void write(ModuleOp module) const;

  bool has(StringRef feature) const;
  bool isArm() const { return StringRef(triple).starts_with("aarch64"); }
  bool hasFma() const { return isArm() || has("fma"); }
  int64_t getVectorBytes() const { return has("avx512f") ? 64 : has("avx") ? 32 : 16; }
  int64_t getVectorRegisterCount() const { return isArm() || has("avx512f") ? 32 : 16; }
};

} // namespace tensorc
