// One step of a micro-kernel, for all rows of a register tile.
#pragma once

#include "compiler/Support/StridedAccess.h"
#include "compiler/Target/MicroKernel.h"

namespace tensorc {

class StepEmitter {
public:
  /// The accesses are those of a `Gemm`, from the tile's corner and the step's k on.
  StepEmitter(ImplicitLocOpBuilder &b, const MicroKernel &kernel, StridedAccess lhs,
              StridedAccess rhs, int64_t lanes)
      : b(b), kernel(kernel), lhs(std::move(lhs)), rhs(std::move(rhs)), lanes(lanes) {}

  /// Unless `isNative`, the kernel's instructions are written out in plain arithmetic.
  void emit(bool isNative, MutableArrayRef<Value> sums) const;
  /// For a kernel that pairs rows. An odd last one of the `rows` is paired with itself.
  void emitPaired(int64_t rows, MutableArrayRef<Value> pairs) const;

private:
  /// How many vectors of bytes one group of B comes as.
  int64_t getParts() const { return kernel.types.rhs.bits == 4 ? 2 : 1; }
  Values loadRhs(const Index &first, int64_t groups) const;
  Values loadLhs(int64_t row, const Index &first, int64_t groups) const;
  Value loadBroadcast(int64_t row, int64_t k) const;
  void emitCrossed(bool isNative, MutableArrayRef<Value> sums) const;
  void emitAsLoop(MutableArrayRef<Value> sums) const;

  ImplicitLocOpBuilder &b;
  const MicroKernel &kernel;
  StridedAccess lhs, rhs;
  int64_t lanes;
};

/// The sums of each two rows as one vector of 2x2 blocks, and back.
Values pairRows(ImplicitLocOpBuilder &b, ValueRange sums);
Values unpairRows(ImplicitLocOpBuilder &b, ValueRange pairs, int64_t rows);

} // namespace tensorc
