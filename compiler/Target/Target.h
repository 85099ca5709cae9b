// The machine that code is generated for. Passes read it from the module, never from the host.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace tensorc {

/// The narrowest floats that the factors of a product with weights may be rounded to.
enum class Precision : uint8_t { F32, Bf16, F16 };

/// A module holds it as a `#tensorc.target`; see `readTarget`.
struct Target {
  std::string triple = "x86_64-unknown-linux-gnu";
  std::string cpu = "x86-64-v3";
  /// In LLVM's spelling, and complete: those that `cpu` implies are listed too.
  std::string features = "+sse4.2,+avx,+avx2,+fma,+f16c";
  /// No Winograd and no reordered floating-point sums.
  bool strictMath = false;
  /// The data caches that one core can count on. LLVM does not know them by CPU.
  int64_t l1Bytes = int64_t(32) * 1024;
  int64_t l2Bytes = int64_t(512) * 1024;
  Precision precision = Precision::F32;

  bool has(StringRef feature) const;
  bool isArm() const { return StringRef(triple).starts_with("aarch64"); }
  bool hasFma() const { return isArm() || has("fma"); }
  /// Whether vectors are added in units of their own, while the multipliers are busy too. Zen 5
  /// has such units, but cannot issue enough to feed them while a core's other thread runs.
  bool hasSpareAdders() const { return cpu == "znver4"; }
  bool widensF16() const { return isArm() || has("f16c"); }
  int64_t getVectorBytes() const { return has("avx512f") ? 64 : has("avx") ? 32 : 16; }
};

} // namespace tensorc
