// The ways in which a micro-kernel multiplies and adds. Each is a `MicroKernel::Step`.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Builders.h"

namespace tensorc {

/// A fused multiply-add of floats.
Value emitFusedStep(ImplicitLocOpBuilder &b, Value lhs, Value rhs, Value sums);
/// A multiplication and then an addition, of floats or integers.
Value emitPlainStep(ImplicitLocOpBuilder &b, Value lhs, Value rhs, Value sums);
/// Two products of 16-bit integers for each 32-bit sum, which is exact. LLVM selects `pmaddwd` for
/// this, or `vpdpwssd` with VNNI.
Value emitPairStep(ImplicitLocOpBuilder &b, Value lhs, Value rhs, Value sums);

} // namespace tensorc
