// The ways in which a micro-kernel multiplies and adds. Each is a `MicroKernel::Step`.
#pragma once

#include "compiler/Target/MicroKernel.h"

namespace tensorc {

using StepFunction = std::remove_pointer_t<MicroKernel::Step>;

/// A fused multiply-add of floats.
StepFunction emitFusedStep, emitArmFusedStep;
/// Three terms in two fused multiply-adds and two additions, by Winograd's inner product.
StepFunction emitCrossedStep;
/// A multiplication and then an addition, of floats or integers.
StepFunction emitPlainStep;
/// Two products of 16-bit integers for each 32-bit sum, which is exact. LLVM selects `pmaddwd` for
/// this, or `vpdpwssd` with VNNI.
StepFunction emitPairStep;
/// x86's `pmaddubsw`, on an unsigned and a signed byte. All of the step's groups are added up in 16
/// bits, and then widened.
StepFunction emitByteStep;
/// The two halves of that, for a step of so many groups that it is a loop. `halves` has two 16-bit
/// sums for each lane.
Value addBytePairs(ImplicitLocOpBuilder &b, const MicroKernel &kernel, ValueRange lhs,
                   ValueRange rhs, Value halves);
Value addHalves(ImplicitLocOpBuilder &b, const MicroKernel &kernel, Value halves, Value sums);
/// One instruction that adds a whole group's products to each sum: `vpdpbusd` or `sdot` for bytes,
/// and `vdpbf16ps` or `bfdot` for bf16.
StepFunction emitX86DotStep, emitArmDotStep;
/// Arm's `smmla`, which multiplies two rows by two columns. `lhs` has a group of each row.
StepFunction emitArmMatrixStep;
/// Arm's multiply-add of f16 into f32.
StepFunction emitArmHalfStep;
/// What `emitPairStep` computes, with WebAssembly's `i32x4.dot_i16x8_s`.
StepFunction emitWasmDotStep;
/// What the step of any micro-kernel computes, in arithmetic that every CPU has.
StepFunction emitPortableStep;

} // namespace tensorc
