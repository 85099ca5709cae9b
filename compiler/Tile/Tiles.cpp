// Only the cutting of a contraction's columns depends on the number of threads, and it never
// changes the order of a sum.

#include "compiler/Tile/Tiles.h"

#include "compiler/Dialect/Ops.h"
#include "compiler/Tile/Contraction.h"

using namespace tensorc;

static Index clamp(const Index &size, int64_t least, std::optional<int64_t> most) {
  if (least == most)
    return least;
  return most ? min(max(size, least), *most) : max(size, least);
}

Index tensorc::getPointRoom(ScheduleAttr schedule, const Index &rowElements) {
  return clamp(schedule.getElements() / max(rowElements, 1), schedule.getLeastPoints(),
               schedule.getMostPoints());
}

Index tensorc::getEvenTile(const Index &size, const Index &limit, int64_t step) {
  Index tiles = max(ceilDiv(size, limit), 1);
  if (tiles == 1)
    return max(size, 1);
  return roundUp(max(ceilDiv(size, tiles), 1), step);
}

Index tensorc::getColumnTile(ImplicitLocOpBuilder &b, const Index &columns, int64_t panelWidth,
                             const Index &rowTasks, const Index &workPerColumn,
                             int64_t tasksPerThread) {
  Index panels = max(ceilDiv(columns, panelWidth), 1);
  Index affordable = max(columns * workPerColumn / taskWork, 1);
  if (panels == 1 || affordable == 1)
    return max(columns, 1);
  Index threads(b, ThreadCountOp::create(b).getResult());
  Index wanted =
      selectIfLess(b, threads, 2, 1, ceilDiv(threads * tasksPerThread, max(rowTasks, 1)));
  // A multiple of the thread count shares out evenly.
  Index parts = min(selectIfLess(b, wanted, 2, 1, roundUp(wanted, threads)), affordable);
  return ceilDiv(panels, parts) * panelWidth;
}

static Index getTileCount(ArrayRef<Index> axes, ArrayRef<Index> tile) {
  Index count = 1;
  for (auto [size, part] : llvm::zip(axes, tile))
    count = count * ceilDiv(size, part);
  return count;
}

/// The elements that each point of a tile brings into the cache.
static Index getRowElements(const Kernel &kernel, Algorithm algorithm,
                            const std::optional<Contraction> &root) {
  if (!root)
    return algorithm == Algorithm::Rows ? kernel.getRowElements() : 1;
  const KernelOp &op = kernel.ops[0];
  return op.getAxis(root->n) ? root->getDepth(op) : op.sizes[root->n];
}

static Indices getTile(Kernel &kernel, ScheduleAttr schedule,
                       const std::optional<Contraction> &root) {
  Index room = getPointRoom(schedule, getRowElements(kernel, schedule.getAlgorithm(), root));
  Indices tile(kernel.axes.size(), 1);
  Index points = 1;
  for (CutAttr cut : schedule.getCuts()) {
    Index limit = clamp(room / points, cut.getLeast(), cut.getMost());
    tile[cut.getAxis()] = getEvenTile(kernel.axes[cut.getAxis()], limit, cut.getStep());
    points = points * tile[cut.getAxis()];
  }
  if (std::optional<int64_t> axis = schedule.getParallelAxis()) {
    Indices others = kernel.axes;
    others[*axis] = 1;
    // With few rows, reading B takes as long as a whole register tile would, unless it is still in
    // cache from the trip before. Bytes are multiplied twice as fast as floats.
    Index work =
        (root->getTrip(kernel) ? min(points, root->getRowCount(kernel.ops[0])) : max(points, 6)) *
        root->getDepth(kernel.ops[0]);
    if (root->source == Contraction::Source::IntegerWeights)
      work = work / 2;
    tile[*axis] = getColumnTile(kernel.b, kernel.axes[*axis], root->microKernel->panelWidth,
                                getTileCount(others, tile), work, schedule.getTasksPerThread());
  }
  return tile;
}

/// The tile of task `id`. Threads take runs of consecutive tasks, so the outermost axis decides
/// whether each has its own weights, or its own rows from one layer to the next. The larger wins.
static Indices orderTasks(Kernel &kernel, const Contraction &c, const Index &id, Indices counts) {
  const KernelOp &op = kernel.ops[c.position];
  std::optional<size_t> axis = op.getAxis(c.n);
  if (!axis || counts[*axis] == 1)
    return delinearize(id, counts);
  Index parts = std::exchange(counts[*axis], 1), rowTasks = product(counts);
  Index columns = op.sizes[c.n], depth = c.getDepth(op);
  auto choose = [&](const Index &byColumns, const Index &byRows) {
    return selectIfLess(kernel.b, c.getRowCount(op) * (depth + columns), depth * columns, byColumns,
                        byRows);
  };
  Index rowTask = choose(id % rowTasks, id / parts);
  Indices coordinates = delinearize(rowTask, counts);
  coordinates[*axis] = choose(id / rowTasks, id % parts);
  return coordinates;
}

/// 0 if each tile's part of every result is empty, else 1. There may be any number of empty rows.
static Index hasOutput(const Kernel &kernel) {
  Index any = 0;
  for (const KernelOp &op : kernel.ops) {
    if (llvm::none_of(op.generic.getResults(), [&](Value v) { return kernel.findView(v); }))
      continue;
    Index elements = 1;
    for (auto [loop, kind] : llvm::enumerate(op.generic.getIteratorTypesArray()))
      if (linalg::isParallelIterator(kind) && !op.getAxis(loop))
        elements = elements * op.sizes[loop];
    if (elements.estimate(0) != 0)
      return 1;
    any = max(any, min(elements, 1));
  }
  return any;
}

void tensorc::emitTiles(Kernel &kernel, ScheduleAttr schedule) {
  std::optional<Contraction> root = Contraction::read(kernel, 0);
  Indices capacity = getTile(kernel, schedule, root);
  // A later contraction's columns must start on a panel too.
  for (size_t position = 1; position < kernel.ops.size(); ++position)
    if (std::optional<Contraction> later = Contraction::read(kernel, position))
      if (std::optional<size_t> axis = kernel.ops[position].getAxis(later->n))
        capacity[*axis] = roundUp(capacity[*axis], later->microKernel->panelWidth);

  Indices counts;
  for (auto [size, part] : llvm::zip(kernel.axes, capacity))
    counts.push_back(ceilDiv(size, part));
  Task task(kernel, product(counts) * hasOutput(kernel), capacity);
  task.emitOps(task.locate(root ? orderTasks(kernel, *root, task.id, counts)
                                : delinearize(task.id, counts)));
}
