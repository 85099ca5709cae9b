// F(4,3) computes 4x4 outputs from 6x6 inputs with 36 products per pair of channels, not 144.
// A task takes a block of such tiles through all three steps while they are in cache:
//
//   for each tile: transform its inputs
//   for each panel of filters:
//     for each of the 36 points: a batch-reduce matmul over the channels, with the tiles as rows
//     for each tile: transform the sums back, and run the rest of the kernel on the outputs
//
// With a dilation, the pixels of a tile lie that far apart, among the inputs and the outputs. Each
// group of a convolution has its own tasks, and the slices of a volume count as more channels.
//
// The filters are transformed at compile time. They are also kept as they are, for the tiles that
// WinogradGuard.h sends to the direct sum. Integers need no guard. They take F(2,3), which is
// exact: its inputs only add and subtract, and its filters are whole once they are multiplied by 4.

#include "compiler/Tile/Budgets.h"
#include "compiler/Tile/Tiles.h"
#include "compiler/Tile/Winograd.h"
#include "compiler/Tile/WinogradGuard.h"
#include "compiler/Tile/WinogradTransforms.h"

using namespace tensorc;

/// Applies `matrix` along the height and then the width of (height, width, channel) accesses.
static void emitTransform2d(Task &task, const WinogradTransform::Matrix &matrix,
                            const StridedAccess &from, const StridedAccess &to,
                            const Index &channels, ElementConversion before,
                            ElementConversion after) {
  int64_t rows = std::ssize(matrix), columns = std::ssize(matrix[0]);
  StridedAccess half =
      task.allocate(to.getElementType(), [&] { return Indices{rows, columns, channels}; }).access;
  emitTransform(task.b, matrix, from, half, {columns, channels}, before, nullptr);
  emitTransform(task.b, matrix, half.select({1, 0, 2}), to.select({1, 0, 2}), {rows, channels},
                nullptr, after);
}

/// Narrows an axis of `view` to every `step`-th element, with the one at `position` among them.
/// Returns its new position.
static Index selectPhase(View &view, size_t axis, Index position, int64_t step) {
  if (view.padValue) {
    Index low = ceilDiv(view.low[axis], step);
    position = position + low * step - std::exchange(view.low[axis], low);
  }
  Index first = position % step, &stride = view.access.strides[axis];
  view.access.offset = view.access.offset + first * stride;
  stride = stride * step;
  view.sizes[axis] = (view.sizes[axis] + (step - 1) - first) / step;
  return position / step;
}

namespace {
class WinogradEmitter {
public:
  WinogradEmitter(const Winograd &winograd, Kernel &kernel, ScheduleAttr schedule);
  void emit();

private:
  /// The tile at `position` in the task's block.
  Tile getTile(const Index &position) const;
  /// Where the block keeps a tile's inputs, and its sums for one panel.
  StridedAccess getInputs(const Index &position) const {
    return {inputs.buffer, position * inputs.strides[0], {channels * span, channels, 1}};
  }
  StridedAccess getSums(const Index &position) const {
    return {sums.buffer, position * sums.strides[0], {span * panel, panel, 1}};
  }
  /// The panel from `filter` on, at one point of the transform or at one tap.
  StridedAccess getFilters(bool isTransformed, const Index &filter, const Index &point) const;
  Value createZero(Type type) const { return arith::ConstantOp::create(b, b.getZeroAttr(type)); }

  void allocate();
  void stagePatch(const Tile &tile);
  void transformInputs(const Index &position);
  /// Sums over the channels for so many rows, a block at a time.
  void sumChannels(const StridedAccess &lhs, const StridedAccess &rhs, const StridedAccess &to,
                   const Index &rows, bool streams);
  void multiply(const Index &filter, const Index &tileCount);
  void sumDirectly(const Index &position, const Index &filter, const StridedAccess &outputs);
  void finish(const Index &position, const Index &filter);
  /// Emits `direct` for a tile that the guard has stopped, and `transformed` for any other.
  void branch(const Index &position, function_ref<void()> direct,
              function_ref<void()> transformed) {
    emitIfLess(b, 0, guard ? guard->getExcess(position) : 0, direct, transformed);
  }

  const Winograd &winograd;
  Kernel &kernel;
  ScheduleAttr schedule;
  ImplicitLocOpBuilder &b = kernel.b;
  const KernelOp &op = kernel.ops[0];
  Contraction c = *Contraction::read(kernel, 0);
  const MicroKernel &microKernel = *c.microKernel;
  const View &image = *kernel.findView(op.getOperand(c.lhs));
  /// The sides of a tile's outputs and inputs.
  int64_t side = schedule.getAlgorithm() == Algorithm::Winograd4 ? 4 : 2, span = side + 2;
  int64_t points = span * span, panel = microKernel.panelWidth, dilation = winograd.dilation;
  WinogradTransform transform{side, 3};
  Index channels = winograd.getChannels(op), filters = op.sizes[c.n];
  /// The columns of a panel that are multiplied.
  int64_t used = filters.estimate(panel) <= panel / 2 ? panel / 2 : panel;
  /// Axes of the kernel.
  size_t height = *op.getAxis(c.outerRows.back()), width = *op.getAxis(*c.m);
  size_t filterAxis = *op.getAxis(c.n);
  std::optional<size_t> groupAxis = c.batch.empty() ? std::nullopt : op.getAxis(c.batch[0]);
  /// The size of a tile along each axis, and the number of tiles.
  Indices capacity, counts;
  /// The most tiles of a task.
  Index block;

  std::optional<Task> task;
  Index firstTile, group;
  StridedAccess inputs, sums;
  View patch;
  std::optional<WinogradGuard> guard;
};
} // namespace

WinogradEmitter::WinogradEmitter(const Winograd &winograd, Kernel &kernel, ScheduleAttr schedule)
    : winograd(winograd), kernel(kernel), schedule(schedule), capacity(kernel.axes.size(), 1),
      counts(kernel.axes) {
  for (size_t axis : {height, width}) {
    capacity[axis] = side;
    const Index &size = kernel.axes[axis];
    counts[axis] = dilation == 1 ? ceilDiv(size, side)
                                 : size / (side * dilation) * dilation +
                                       min(size % (side * dilation), dilation);
  }
  capacity[filterAxis] = panel;
  counts[filterAxis] = 1;
  if (groupAxis)
    counts[*groupAxis] = 1;
}

Tile WinogradEmitter::getTile(const Index &position) const {
  Tile tile{delinearize(firstTile + position, counts), capacity};
  for (size_t axis : {height, width}) {
    Index &origin = tile.origin[axis];
    origin = origin / dilation * dilation * side + origin % dilation;
    tile.sizes[axis] = dilation == 1 ? getTileSize(kernel.axes[axis], side, origin)
                                     : min(ceilDiv(kernel.axes[axis] - origin, dilation), side);
  }
  if (groupAxis)
    tile.origin[*groupAxis] = group;
  return tile;
}

StridedAccess WinogradEmitter::getFilters(bool isTransformed, const Index &filter,
                                          const Index &point) const {
  PackedLayout layout = c.getLayout(kernel, c.rhs);
  layout.winogradTile = isTransformed ? side : 0;
  if (winograd.sliceAxis)
    std::rotate(layout.depth.begin(), layout.depth.begin() + 1, layout.depth.end() - 1);
  Index first = (group * roundUp(filters, panel) + filter) * (isTransformed ? points : 9);
  return {kernel.parameters.getPacked(kernel.findView(op.getOperand(c.rhs))->argument, layout),
          (first + point * panel) * channels,
          {1, panel, 1}};
}

void WinogradEmitter::allocate() {
  Type type = microKernel.types.lhs.getType(b.getContext());
  // A spare cache line keeps the rows of a register tile out of each other's cache sets.
  int64_t line = 512 / microKernel.types.lhs.bits;
  inputs = task->allocate(type, [&] { return Indices{block, channels * points + line}; }).access;
  sums = task->allocate(c.elementType, [&] { return Indices{block, points, panel}; }).access;
  View dense = task->allocate(getElementTypeOrSelf(op.getOperand(c.lhs)),
                              [&] { return Indices{span, span, channels}; });
  patch = {{dense.access.buffer, 0, Indices(image.sizes.size(), 0)},
           Indices(image.sizes.size(), 1)};
  auto addAxis = [&](unsigned axis, const Index &size, const Index &stride) {
    patch.sizes[axis] = size;
    patch.access.strides[axis] = stride;
  };
  addAxis(*winograd.heightAxis, span, span * channels);
  addAxis(winograd.widthAxis, span, channels);
  addAxis(winograd.channelAxis, op.sizes[c.depth.back()], 1);
  if (winograd.sliceAxis)
    addAxis(*winograd.sliceAxis, op.sizes[c.depth[0]], op.sizes[c.depth.back()]);
  if (!c.elementType.isInteger())
    guard.emplace(*task, block, side);
}

/// Most tiles lie inside the image, and take a copy whose sizes are constants.
void WinogradEmitter::stagePatch(const Tile &tile) {
  Indices start = applyMap(op.getMap(c.lhs), task->getLoopOrigin(op, tile));
  Index margin = 0;
  View phase = image;
  for (unsigned axis : {*winograd.heightAxis, winograd.widthAxis}) {
    if (dilation > 1)
      start[axis] = selectPhase(phase, axis, start[axis], dilation);
    Index first = phase.padValue ? start[axis] - phase.low[axis] : start[axis];
    margin = min(margin, min(first, phase.sizes[axis] - span - first));
  }
  Value outside = image.padValue ? image.padValue : createZero(patch.access.getElementType());
  auto stage = [&](bool isAtEdge) {
    SmallVector<bool> mayLeave;
    for (size_t axis : llvm::seq(image.sizes.size())) {
      bool isSpatial = axis == *winograd.heightAxis || axis == winograd.widthAxis;
      mayLeave.push_back(isSpatial ? isAtEdge : image.isPadded(axis));
    }
    task->stage(phase, start, patch.sizes, patch, outside, mayLeave);
  };
  emitIfLess(b, margin, 0, [&] { stage(true); }, [&] { stage(false); });
}

/// A tile that takes the direct sum keeps its pixels as they are.
void WinogradEmitter::transformInputs(const Index &position) {
  Tile tile = getTile(position);
  stagePatch(tile);
  StridedAccess pixels =
      patch.access.select({*winograd.heightAxis, winograd.widthAxis, winograd.channelAxis});
  if (guard)
    guard->examine(position, pixels, {tile.sizes[height], tile.sizes[width], channels});
  StridedAccess to = getInputs(position);
  bool isUnsigned = c.getStoredType(op, c.lhs)->kind == MicroKernel::Element::Unsigned;
  auto widen = [&](Formula x) {
    return isUnsigned ? x.unsignedTo(to.getElementType()) : x.to(to.getElementType());
  };
  branch(
      position, [&] { Nest::copy({span, span, channels}, pixels, to).simplify().emit(b); },
      [&] { emitTransform2d(*task, transform.input, pixels, to, channels, widen, nullptr); });
}

void WinogradEmitter::sumChannels(const StridedAccess &lhs, const StridedAccess &rhs,
                                  const StridedAccess &to, const Index &rows, bool streams) {
  Value zero = createZero(c.elementType);
  if (int64_t run = microKernel.depthGroup; run > 1)
    return emitBatchReduce(b, microKernel, lhs, {rhs.buffer, rhs.offset, {run * panel, 1, run}}, to,
                           {channels / run, rows, used, run}, zero, streams);
  Index length = getEvenTile(channels, depthLimit, 1);
  emitBatchReduce(b, microKernel, lhs, rhs, to, {1, rows, used, length}, zero, streams);
  if (length == channels)
    return;
  StridedAccess part =
      task->allocate(c.elementType, [&] { return Indices{max(block, side), panel}; }).access;
  emitLoop(b, length, channels, length, [&](const Index &first) {
    emitBatchReduce(b, microKernel, lhs.from({0, 0, first}), rhs.from({0, first, 0}), part,
                    {1, rows, used, getTileSize(channels, length, first)}, zero, streams);
    Nest::accumulate(b, {rows, used}, part, to).emit(b);
  });
}

void WinogradEmitter::multiply(const Index &filter, const Index &tileCount) {
  emitLoop(b, 0, points, 1, [&](const Index &point) {
    sumChannels({inputs.buffer, point * channels, {microKernel.depthGroup, inputs.strides[0], 1}},
                getFilters(/*isTransformed=*/true, filter, point),
                {sums.buffer, point * panel, {sums.strides[0], 1}}, tileCount, /*streams=*/true);
  });
}

/// Each tap is summed by itself, as each point of a transformed tile is.
void WinogradEmitter::sumDirectly(const Index &position, const Index &filter,
                                  const StridedAccess &outputs) {
  StridedAccess own = getSums(position);
  Nest::fill({side, side, used}, createZero(c.elementType), outputs).emit(b);
  emitLoops(b, {3, 3}, [&](ArrayRef<Index> tap) {
    StridedAccess weights = getFilters(/*isTransformed=*/false, filter, tap[0] * 3 + tap[1]);
    emitLoop(b, 0, side, 1, [&](const Index &y) {
      sumChannels(getInputs(position).from({tap[0] + y, tap[1], 0}), weights,
                  own.from({y, 0, 0}).select({1, 2}), side, /*streams=*/false);
    });
    Nest::accumulate(b, {side, side, used}, own, outputs).emit(b);
  });
}

void WinogradEmitter::finish(const Index &position, const Index &filter) {
  Tile tile = getTile(position);
  tile.origin[filterAxis] = filter;
  tile.sizes[filterAxis] = getTileSize(filters, panel, filter);
  // The transform writes whole tiles, which a temporary has room for and the image may not.
  bool isInPlace = !kernel.findView(op.generic->getResult(0)) && dilation == 1;
  auto getResult = [&](const Tile &part) {
    return task->getResult(op, 0, part).select({c.outerRows.back(), *c.m, c.n});
  };
  StridedAccess whole =
      isInPlace ? getResult(tile)
                : task->allocate(c.elementType, [&] { return Indices{side, side, panel}; }).access;
  auto unscale = [&](Formula x) {
    return c.elementType.isInteger() ? x.apply<arith::ShRSIOp>(x.like(2)) : x;
  };
  branch(
      position, [&] { sumDirectly(position, filter, whole); },
      [&] {
        emitTransform2d(*task, transform.output, getSums(position), whole, used, nullptr, unscale);
      });
  auto finishPart = [&](const Tile &part, const StridedAccess &outputs) {
    if (!isInPlace)
      Nest::copy({part.sizes[height], part.sizes[width], part.sizes[filterAxis]}, outputs,
                 getResult(part))
          .emit(b);
    task->emitOps(part, 1);
  };
  if (dilation == 1)
    return finishPart(tile, whole);
  emitLoops(b, {tile.sizes[height], tile.sizes[width]}, [&](ArrayRef<Index> at) {
    Tile pixel = tile;
    for (auto [axis, index] : llvm::zip(std::array{height, width}, at)) {
      pixel.origin[axis] = pixel.origin[axis] + index * dilation;
      pixel.sizes[axis] = 1;
    }
    finishPart(pixel, whole.from({at[0], at[1], 0}));
  });
}

void WinogradEmitter::emit() {
  // The tiles are the rows of the products.
  Index tiles = product(counts);
  block = getEvenTile(tiles, getPointRoom(schedule, 1), microKernel.rows);
  Index blocks = ceilDiv(tiles, block), groups = groupAxis ? kernel.axes[*groupAxis] : 1;
  Index columns = getColumnTile(b, filters, panel, groups * blocks, block * channels * points,
                                schedule.getTasksPerThread());
  Index parts = ceilDiv(filters, columns);

  task.emplace(kernel, groups * parts * blocks, capacity);
  Indices coordinates = delinearize(task->id, {groups, parts, blocks});
  group = coordinates[0];
  firstTile = coordinates[2] * block;
  Index tileCount = getTileSize(tiles, block, firstTile), firstFilter = coordinates[1] * columns;
  allocate();
  emitLoop(b, 0, tileCount, 1, [&](const Index &position) { transformInputs(position); });
  Index lastFilter = firstFilter + getTileSize(filters, columns, firstFilter);
  emitLoop(b, firstFilter, lastFilter, panel, [&](const Index &filter) {
    multiply(filter, tileCount);
    emitLoop(b, 0, tileCount, 1, [&](const Index &position) { finish(position, filter); });
  });
}

void Winograd::emitSquares(Kernel &kernel, ScheduleAttr schedule) const {
  WinogradEmitter(*this, kernel, schedule).emit();
}
