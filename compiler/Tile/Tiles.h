// Cuts a kernel's axes into tasks, as its schedule says.
#pragma once

#include "compiler/Tile/Kernel.h"

namespace tensorc {

/// Computes the sizes of the tiles, at run time where shapes are dynamic, and emits the loop over
/// them.
void emitTiles(Kernel &kernel, ScheduleAttr schedule);

/// The points that one tile has room for, when each has a row of this many elements.
Index getPointRoom(ScheduleAttr schedule, const Index &rowElements);

/// The size, a multiple of `step`, that cuts `size` into the fewest even tiles of about `limit`.
Index getEvenTile(const Index &size, const Index &limit, int64_t step = 1);

/// The columns per task, in whole panels, that give every thread several tasks when there are
/// `rowTasks` without cutting them, and that leave each task worth its dispatch.
Index getColumnTile(ImplicitLocOpBuilder &b, const Index &columns, int64_t panelWidth,
                    const Index &rowTasks, const Index &workPerColumn, int64_t tasksPerThread);

/// The multiply-adds below which a task is not worth giving to another thread.
inline constexpr int64_t taskWork = int64_t(128) * 1024;

} // namespace tensorc
