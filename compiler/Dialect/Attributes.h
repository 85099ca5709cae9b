// The dialect's attributes, and the names under which ops carry them. The dialect verifies each
// name's place and value, and refuses any other name that starts with `tensorc.`.
#pragma once

#include "compiler/Dialect/Ops.h"
#include "compiler/Target/Target.h"
#include "mlir/IR/BuiltinOps.h"

#define GET_ATTRDEF_CLASSES
#include "compiler/Dialect/Attributes.h.inc"

namespace tensorc {

/// On the module: a TargetAttr, and the name of the last stage that has run.
inline constexpr StringLiteral targetName = "tensorc.target";
inline constexpr StringLiteral stageName = "tensorc.stage";

/// Marks the private functions that the fuse stage makes. They hold generics, and the views that
/// those read and write through.
inline constexpr StringLiteral kernelName = "tensorc.kernel";

/// On a kernel: a ScheduleAttr. It stays on the tiled function, to be read in dumps.
inline constexpr StringLiteral scheduleName = "tensorc.schedule";

/// Marks the arguments of a kernel that are constants at every call.
inline constexpr StringLiteral constantArgumentName = "tensorc.constant";

/// On the module: the integer 8 or 4, if float weights are to be rounded to so many bits.
inline constexpr StringLiteral weightBitsName = "tensorc.weight_bits";

/// Marks a product with quantised weights that may round its activations to bytes.
inline constexpr StringLiteral roundsActivationsName = "tensorc.rounds_activations";

/// Marks a product of bytes whose activations are mostly near 0, as they are after a ReLU.
inline constexpr StringLiteral smallActivationsName = "tensorc.small_activations";

/// On a contraction or a batch-reduce matmul: a GemmAttr.
inline constexpr StringLiteral gemmName = "tensorc.gemm";

/// Marks a generic whose first input is the result of the op before it, which nothing else reads.
/// Its loops are that result's axes, so it can be applied to values that are still in registers.
inline constexpr StringLiteral epilogueName = "tensorc.epilogue";

/// Marks a reduction that reads its first input once, from memory, which should be fetched ahead.
inline constexpr StringLiteral streamsName = "tensorc.streams";
/// On a linalg.generic of a tile: the inputs that its body does not use are to be prefetched.
inline constexpr StringLiteral prefetchesName = "tensorc.prefetches";

/// The target of the module that holds `op`.
Target readTarget(Operation *op);
void writeTarget(ModuleOp module, const Target &target);

} // namespace tensorc
