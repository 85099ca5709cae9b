// How a kernel's axes are cut into tasks.
#pragma once

#include "compiler/Tile/Kernel.h"

namespace tensorc {

/// Chooses tile sizes, at run time where shapes are dynamic, and emits the loop over tiles.
void emitTiles(Kernel &kernel);

/// The size, a multiple of `step`, that cuts `size` into the fewest even tiles of about `limit`.
Index getEvenTile(const Index &size, const Index &limit, int64_t step = 1);

/// The columns per task, in whole panels, that give every thread several tasks when there are
/// `rowTasks` without cutting them, and that leave each task worth its dispatch.
Index getColumnTile(ImplicitLocOpBuilder &b, const Index &columns, int64_t panelWidth,
                    const Index &rowTasks, const Index &workPerColumn, int64_t tasksPerThread);

} // namespace tensorc
