// A convolution along one axis, four outputs at a time. A long filter is cut into groups of four
// taps. Each group reads the inputs of the next tile, so a tile is transformed once for all groups.
// With a dilation, the tiles of its phases alternate.
//
// A task takes a run of the signal. If WinogradGuard.h finds that uneven, or if the signal is
// short, the run is an ordinary tile of the convolution.

#include "compiler/Tile/Tiles.h"
#include "compiler/Tile/Winograd.h"
#include "compiler/Tile/WinogradGuard.h"
#include "compiler/Tile/WinogradTransforms.h"

#include <numeric>

using namespace tensorc;

static constexpr int64_t side = 4;
/// A shorter signal has too few tiles to hide the reading of larger weights.
static constexpr int64_t tileMinimum = 6;

namespace {
class LineEmitter {
public:
  LineEmitter(const Winograd &winograd, Kernel &kernel) : winograd(winograd), kernel(kernel) {}
  void emit(ScheduleAttr schedule);

private:
  /// Copies the inputs of `steps` tiles of each phase. Gives a positive number if they are uneven.
  Index stage(const Tile &tile, const Index &steps);
  void multiply(const StridedAccess &inputs, const StridedAccess &filters,
                const StridedAccess &sums, const Index &rows);
  void emitTransformed(const Tile &tile, const Index &steps);
  Index getPatchLength(const Index &steps) const {
    return ((steps + groups - 2) * side + points) * dilation;
  }

  const Winograd &winograd;
  Kernel &kernel;
  ImplicitLocOpBuilder &b = kernel.b;
  const KernelOp &op = kernel.ops[0];
  Contraction c = *Contraction::read(kernel, 0);
  const View &signal = *kernel.findView(op.getOperand(c.lhs));
  int64_t dilation = winograd.dilation, panel = c.microKernel->panelWidth;
  int64_t taps = *op.sizes[c.depth[0]].getConstant(), groupTaps = getWinogradGroupTaps(taps);
  int64_t groups = llvm::divideCeilSigned(taps, groupTaps), points = side + groupTaps - 1;
  Index channels = op.sizes[c.depth[1]];
  size_t lengthAxis = *op.getAxis(*c.m), filterAxis = *op.getAxis(c.n);

  std::optional<Task> task;
  /// The most tiles of each phase that a task has.
  Index mostSteps;
  View patch;
};
} // namespace

Index LineEmitter::stage(const Tile &tile, const Index &steps) {
  auto getSizes = [&](const Index &count) {
    Indices sizes(signal.sizes.size(), 1);
    sizes[winograd.widthAxis] = getPatchLength(count);
    sizes[winograd.channelAxis] = channels;
    return sizes;
  };
  patch = task->allocate(c.elementType, [&] { return getSizes(mostSteps); });
  Indices start = applyMap(op.getMap(c.lhs), task->getLoopOrigin(op, tile));
  SmallVector<bool> mayLeave(start.size());
  mayLeave[winograd.widthAxis] = true;
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(c.elementType));
  Indices extents = getSizes(steps);
  task->stage(signal, start, extents, patch, zero, mayLeave);

  Index first = start[winograd.widthAxis] - (signal.padValue ? signal.low[winograd.widthAxis] : 0);
  Index skipped = max(0 - first, 0);
  Index inside = min(signal.sizes[winograd.widthAxis] - first, extents[winograd.widthAxis]);
  return emitRunExcess(
      *task, patch.access.select({winograd.widthAxis, winograd.channelAxis}).from({skipped, 0}),
      {inside - skipped, channels}, [&] { return getPatchLength(mostSteps); });
}

/// Each group is summed from zero, or else the error would grow with the length of the filter.
void LineEmitter::multiply(const StridedAccess &inputs, const StridedAccess &filters,
                           const StridedAccess &sums, const Index &rows) {
  auto emitGroup = [&](const Index &group, const StridedAccess &to) {
    emitBatchReduce(b, *c.microKernel, inputs.from({group, 0, 0}), filters.from({group, 0, 0}), to,
                    {1, rows, panel, channels},
                    arith::ConstantOp::create(b, b.getZeroAttr(c.elementType)), /*streams=*/true);
  };
  emitGroup(0, sums);
  emitLoop(b, 1, groups, 1, [&](const Index &group) {
    StridedAccess part =
        task->allocate(c.elementType, [&] { return Indices{mostSteps * dilation, panel}; }).access;
    emitGroup(group, part);
    auto add = [&](ValueRange elements, Nest::LoopIndex) {
      return Values{arith::AddFOp::create(b, elements[1], elements[0])};
    };
    Nest({rows, panel}, {part, sums}, sums, add).emit(b)->setAttr(epilogueName, b.getUnitAttr());
  });
}

void LineEmitter::emitTransformed(const Tile &tile, const Index &steps) {
  WinogradTransform transform(side, groupTaps);
  auto allocate = [&](int64_t spareSteps, const Index &row) {
    auto getSizes = [&] { return Indices{points, mostSteps + spareSteps, dilation, row}; };
    return task->allocate(c.elementType, getSizes).access;
  };
  // These accesses are over (point, step, phase, channel). A spare cache line keeps the rows of a
  // register tile out of each other's cache sets.
  StridedAccess inputs = allocate(groups - 1, channels + 16), sums = allocate(0, panel);
  auto byPhase = [&](const StridedAccess &run) -> StridedAccess {
    const Index &position = run.strides[0];
    return {run.buffer,
            run.offset,
            {position * dilation, position * dilation * side, position, run.strides[1]}};
  };
  emitTransform(b, transform.input,
                byPhase(patch.access.select({winograd.widthAxis, winograd.channelAxis})), inputs,
                {steps + (groups - 1), dilation, channels});

  PackedLayout layout = c.getLayout(kernel, c.rhs);
  layout.winogradTile = side;
  Value filters =
      kernel.parameters.getPacked(kernel.findView(op.getOperand(c.rhs))->argument, layout);
  // The transform writes whole tiles, which a temporary has room for and the result may not.
  bool isTemporary = !kernel.findView(op.generic->getResult(0));
  StridedAccess result = task->getResult(op, 0, tile).select({*c.m, c.n}), whole = result;
  if (!isTemporary)
    whole = task->allocate(c.elementType,
                           [&] {
                             Indices capacity = task->getLoopCapacity(op);
                             return Indices{capacity[*c.m], capacity[c.n]};
                           })
                .access;
  emitLoop(b, 0, tile.sizes[filterAxis], panel, [&](const Index &column) {
    emitLoop(b, 0, points, 1, [&](const Index &point) {
      Index first = ((tile.origin[filterAxis] + column) * points + point * panel) * groups;
      multiply(inputs.from({point, 0, 0, 0}).select({1, 2, 3}),
               {filters, first * channels, {channels * panel, panel, 1}},
               sums.from({point, 0, 0, 0}).select({2, 3}), steps * dilation);
    });
    emitTransform(b, transform.output, sums, byPhase(whole.from({0, column})),
                  {steps, dilation, panel});
  });
  if (!isTemporary)
    Nest::copy({tile.sizes[lengthAxis], tile.sizes[filterAxis]}, whole, result).emit(b);
  task->emitOps(tile, 1);
}

void LineEmitter::emit(ScheduleAttr schedule) {
  int64_t stride = side * dilation;
  Index length = kernel.axes[lengthAxis], filters = kernel.axes[filterAxis];
  mostSteps = getEvenTile(ceilDiv(length, stride), ceilDiv(getPointRoom(schedule, 1), dilation),
                          /*step=*/6 / std::gcd<int64_t>(dilation, 6));
  Indices capacity(kernel.axes.size(), 1), counts = kernel.axes;
  capacity[lengthAxis] = mostSteps * stride;
  counts[lengthAxis] = ceilDiv(length, capacity[lengthAxis]);
  counts[filterAxis] = 1;
  capacity[filterAxis] =
      roundUp(getColumnTile(b, filters, panel, product(counts),
                            capacity[lengthAxis] * channels * taps, schedule.getTasksPerThread()),
              panel);
  counts[filterAxis] = ceilDiv(filters, capacity[filterAxis]);

  task.emplace(kernel, product(counts), capacity);
  Tile tile = task->locate(delinearize(task->id, counts));
  Index steps = ceilDiv(tile.sizes[lengthAxis], stride);
  Index shortfall = tileMinimum * side + dilation - signal.sizes[winograd.widthAxis];
  emitIfLess(
      b, 0, max(stage(tile, steps), shortfall), [&] { task->emitOps(tile); },
      [&] { emitTransformed(tile, steps); });
}

void Winograd::emitLine(Kernel &kernel, ScheduleAttr schedule) const {
  LineEmitter(*this, kernel).emit(schedule);
}
