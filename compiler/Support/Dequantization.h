// Recognises the arithmetic that turns a small integer into the number that it stands for.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Value.h"

#include <optional>

namespace tensorc {

/// A scalar in the body of a linalg op that is `(steps + bias - zero) * scale`, however the
/// conversions between the steps are placed.
struct Dequantization {
  /// Gives the scalar that an argument of a body is computed as in another op, or null.
  using Resolver = function_ref<Value(BlockArgument)>;
  static std::optional<Dequantization> match(Value scalar, Resolver resolve = nullptr);

  int64_t getLowest() const { return isUnsigned ? 0 : -(int64_t(1) << (bits - 1)); }
  int64_t getHighest() const { return getLowest() + (int64_t(1) << bits) - 1; }

  /// A byte, whose low `bits` hold the integer: all 8, or 4.
  BlockArgument steps;
  unsigned bits = 8;
  bool isUnsigned = false;
  /// 128 or -128 where the top bit is flipped, which changes a byte's signedness.
  int64_t bias = 0;
  /// Either may be null.
  Value zero, scale;
};

/// Whether only the low four bits of a byte are read.
bool isNibble(BlockArgument element);

} // namespace tensorc
