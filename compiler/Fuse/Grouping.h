// Chooses which generics share a kernel.
#pragma once

#include "compiler/Support/Structure.h"

namespace tensorc {

/// Whether `op` is a contraction or a window, which is always the root of its kernel or attention.
bool isHeavy(linalg::GenericOp op);

/// The ops of one kernel, in program order: generics, and the insert_slices that take their
/// results. It may stand where the last of them does. `taken` holds the ops of other kernels.
SmallVector<Operation *> growKernel(linalg::GenericOp root, const DenseSet<Operation *> &taken);

/// Whether the op is a transposition that the window after it should do, a tile at a time.
bool feedsWindow(linalg::GenericOp op);

} // namespace tensorc
