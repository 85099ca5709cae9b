// A kernel of rows reads memory in its first op and writes it in its last. Neither has enough to
// compute meanwhile, so the longest op between them fetches for both.
#pragma once

#include "compiler/Tile/Task.h"

namespace tensorc {

/// What `op` should prefetch, over its loops: the next tile's input, and this tile's result.
SmallVector<StridedAccess> findLookahead(Task &task, const KernelOp &op, const Tile &tile);

} // namespace tensorc
