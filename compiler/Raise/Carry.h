// What a loop does with each value that it carries.
#pragma once

#include "compiler/Raise/Trips.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace tensorc {

/// An op that combines a running value with a term that does not depend on it.
struct Accumulation {
  /// The operand that holds the running value. Its owner is a scalar op or a linalg op.
  OpOperand *running;
  /// The scalar op that combines: that owner, or one in its body.
  Operation *combiner;
  /// The other operand of `combiner`.
  Value term;
  arith::AtomicRMWKind kind;

  static std::optional<Accumulation> match(OpOperand &running);
  bool subtracts() const { return isa<arith::SubFOp, arith::SubIOp>(combiner); }
};

struct Carry {
  enum class Kind : uint8_t {
    /// Each trip needs what the one before it gave.
    Recurrent,
    /// Each trip writes, and may read, its own part.
    Written,
    /// Each trip scatters into it, and nothing else reads it.
    Scattered,
    /// Each trip combines terms into it, and nothing else reads it.
    Reduced,
    /// Each trip combines a term into it, and other ops read the running value.
    Scanned
  };

  /// Judges by the uses of `carried` alone. What goes into it may still prove to be recurrent.
  static Carry classify(BlockArgument carried, const Trips &trips, DimAnalysis &dims);

  BlockArgument argument;
  Kind kind = Kind::Recurrent;
  /// The writes and reads of a written one, or the ops that scatter or accumulate.
  SmallVector<Operation *> ops;
  SmallVector<Accumulation, 1> accumulations;
  /// Why it is recurrent.
  std::string reason = "each trip needs the result of the one before";
};

} // namespace tensorc
