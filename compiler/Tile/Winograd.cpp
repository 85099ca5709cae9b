// F(4,3) computes 4x4 outputs from 6x6 inputs with 36 products per pair of channels, not 144.
// A task takes a block of such tiles through all three steps while they are in cache:
//
//   for each tile: transform its inputs
//   for each panel of filters:
//     for each of the 36 points: a batch-reduce matmul over the channels, with the tiles as rows
//     for each tile: transform the sums back, and run the rest of the kernel on the outputs
//
// The filters are transformed at compile time. They are also kept as they are, for the tiles that
// WinogradGuard.h sends to the direct sum. Integers need no guard. They take F(2,3), which is
// exact: its inputs only add and subtract, and its filters are whole once they are multiplied by 4.

#include "compiler/Tile/Winograd.h"

#include "compiler/Tile/Tiles.h"
#include "compiler/Tile/WinogradGuard.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

using namespace tensorc;

/// Transformed integer filters take 3.6 times the space, so the largest stay as they are. Four
/// times the sums over this many channels fit in 32 bits.
static constexpr int64_t integerChannelLimit = 256;

/// Whether the transformed inputs and filters fit in 16 bits.
static bool suitsIntegers(const Kernel &kernel, const Contraction &c) {
  const KernelOp &op = kernel.ops[0];
  const Index &channels = op.sizes[c.depth.back()];
  return c.lhs == 0 && op.generic->hasAttr(byteRangeName) &&
         getElementTypeOrSelf(op.getOperand(c.lhs)).isInteger(16) &&
         kernel.getConstantBits(*kernel.findView(op.getOperand(c.rhs))) <= 8 &&
         channels.isMultipleOf(2) && channels.estimate(INT64_MAX) <= integerChannelLimit;
}

static bool suitsTypes(const Kernel &kernel, const Contraction &c) {
  if (c.source == Contraction::Source::IntegerWeights)
    return suitsIntegers(kernel, c);
  return c.source == Contraction::Source::Weights && c.elementType.isF32() && c.mayFuse &&
         isa<BlockArgument>(getContractionFactor(kernel.ops[0].generic, c.lhs));
}

std::optional<Winograd> Winograd::match(const Kernel &kernel) {
  std::optional<Contraction> c = Contraction::match(kernel, 0);
  if (!c || !suitsTypes(kernel, *c) || kernel.target.strictMath || !c->m || c->depth.size() != 3 ||
      !c->batch.empty() || c->outerRows.empty() || c->outerRows.size() > 2)
    return std::nullopt;
  const KernelOp &op = kernel.ops[0];
  const View *input = kernel.findView(op.getOperand(c->lhs));
  Value initial = getFillValue(op.getOperand(2));
  if (!initial || !(matchPattern(initial, m_AnyZeroFloat()) || matchPattern(initial, m_Zero())) ||
      kernel.axes.size() != c->outerRows.size() + 2 || op.sizes[c->depth[0]] != 3 ||
      op.sizes[c->depth[1]] != 3)
    return std::nullopt;

  AffineMap map = op.getMap(c->lhs);
  auto loop = [&](unsigned position) { return getAffineDimExpr(position, map.getContext()); };
  auto findAxis = [&](AffineExpr expr) -> std::optional<unsigned> {
    const AffineExpr *found = llvm::find(map.getResults(), expr);
    return found == map.getResults().end() ? std::nullopt
                                           : std::optional(found - map.getResults().begin());
  };
  std::optional<unsigned> height = findAxis(loop(c->outerRows.back()) + loop(c->depth[0]));
  std::optional<unsigned> width = findAxis(loop(*c->m) + loop(c->depth[1]));
  std::optional<unsigned> channel = findAxis(loop(c->depth[2]));
  if (!height || !width || !channel || input->access.strides[*channel] != 1)
    return std::nullopt;
  return Winograd{*c, *height, *width, *channel};
}

/// The sum of `elements`, each times its weight. Those of integers are 0, 1 or -1.
static Value emitWeightedSum(ImplicitLocOpBuilder &b, ArrayRef<double> weights,
                             ValueRange elements) {
  // A term that needs no product goes first, so that the others are fused multiply-adds.
  const double *unit = llvm::find(weights, 1.0);
  assert(unit != weights.end() || !elements[0].getType().isInteger());
  Value sum = unit == weights.end() ? Value() : elements[unit - weights.begin()];
  for (auto [weight, element] : llvm::zip(weights, elements)) {
    if (weight == 0 || &weight == unit)
      continue;
    if (element.getType().isInteger()) {
      sum = weight > 0 ? Value(arith::AddIOp::create(b, sum, element))
                       : arith::SubIOp::create(b, sum, element);
      continue;
    }
    Value scale = arith::ConstantOp::create(b, b.getF32FloatAttr(float(weight)));
    Value term = b.createOrFold<arith::MulFOp>(element, scale, fusable);
    sum = sum ? arith::AddFOp::create(b, sum, term, fusable) : term;
  }
  return sum;
}

/// Multiplies `matrix` into the first loop of `from`, giving that of `to`. The other two loops,
/// of `sizes`, are carried along. Integers are then shifted right by `shift`.
static void emitTransform(ImplicitLocOpBuilder &b, const WinogradTransform::Matrix &matrix,
                          const StridedAccess &from, const StridedAccess &to, ArrayRef<Index> sizes,
                          int64_t shift = 0) {
  auto getPlanes = [](const StridedAccess &access, size_t count) {
    return llvm::map_to_vector(llvm::seq<int64_t>(count), [&](int64_t plane) {
      return access.from({plane, 0, 0}).select({1, 2});
    });
  };
  auto body = [&](ValueRange elements, Nest::LoopIndex) {
    return llvm::map_to_vector(matrix, [&](ArrayRef<double> row) -> Value {
      Value sum = emitWeightedSum(b, row, elements);
      if (shift == 0)
        return sum;
      return arith::ShRSIOp::create(b, sum, arith::ConstantIntOp::create(b, sum.getType(), shift));
    });
  };
  Nest(sizes, getPlanes(from, matrix[0].size()), getPlanes(to, matrix.size()), body)
      .simplify()
      .emit(b);
}

/// Applies `matrix` along the height and then the width of (height, width, channel) accesses.
static void emitTransform2d(Task &task, const WinogradTransform::Matrix &matrix,
                            const StridedAccess &from, const StridedAccess &to,
                            const Index &channels, int64_t shift = 0) {
  int64_t rows = std::ssize(matrix), columns = std::ssize(matrix[0]);
  StridedAccess half =
      task.allocate(from.getElementType(), [&] { return Indices{rows, columns, channels}; }).access;
  emitTransform(task.b, matrix, from, half, {columns, channels});
  emitTransform(task.b, matrix, half.select({1, 0, 2}), to.select({1, 0, 2}), {rows, channels},
                shift);
}

void Winograd::emit(Kernel &kernel, ScheduleAttr schedule) const {
  ImplicitLocOpBuilder &b = kernel.b;
  Contraction c = *Contraction::read(kernel, 0);
  const MicroKernel &microKernel = *c.microKernel;
  int64_t side = schedule.getAlgorithm() == Algorithm::Winograd4 ? 4 : 2;
  const KernelOp &op = kernel.ops[0];
  WinogradTransform transform(side);
  int64_t span = side + 2, points = span * span, panel = microKernel.panelWidth;
  Index channels = op.sizes[c.depth[2]], filters = op.sizes[c.n];
  size_t height = *op.getAxis(c.outerRows.back()), width = *op.getAxis(*c.m);
  size_t filterAxis = *op.getAxis(c.n);

  Indices capacity(kernel.axes.size(), 1), counts = kernel.axes;
  capacity[height] = capacity[width] = side;
  capacity[filterAxis] = panel;
  for (size_t axis : {height, width})
    counts[axis] = ceilDiv(kernel.axes[axis], side);
  counts[filterAxis] = 1;
  Index tiles = product(counts);
  Index block = getEvenTile(tiles, getPointRoom(schedule, 1), 6), blocks = ceilDiv(tiles, block);
  Index columns = getColumnTile(b, filters, panel, blocks, block * channels * points,
                                schedule.getTasksPerThread());
  Index parts = ceilDiv(filters, columns);

  Task task(kernel, parts * blocks, capacity);
  Indices coordinates = delinearize(task.id, {parts, blocks});
  Index firstTile = coordinates[1] * block, firstFilter = coordinates[0] * columns;
  Index tileCount = getTileSize(tiles, block, firstTile);
  auto getTile = [&](const Index &inBlock) {
    Tile tile{delinearize(firstTile + inBlock, counts), capacity};
    for (size_t axis : {height, width}) {
      tile.origin[axis] = tile.origin[axis] * side;
      tile.sizes[axis] = getTileSize(kernel.axes[axis], side, tile.origin[axis]);
    }
    return tile;
  };
  bool isExact = c.elementType.isInteger();
  Type inputType = microKernel.types.lhs.getType(b.getContext());
  // A spare cache line keeps the rows of a register tile out of each other's cache sets.
  StridedAccess inputs =
      task.allocate(
              inputType,
              [&] { return Indices{block, channels * points + 512 / microKernel.types.lhs.bits}; })
          .access;
  StridedAccess sums =
      task.allocate(c.elementType, [&] { return Indices{block, points, panel}; }).access;

  Value excesses = task.allocate(b.getI32Type(), [&] { return Indices{block}; }).access.buffer;

  const View &image = *kernel.findView(op.getOperand(c.lhs));
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(c.elementType));
  Value outside =
      image.padValue ? image.padValue : arith::ConstantOp::create(b, b.getZeroAttr(inputType));
  View patch = task.allocate(inputType, [&] {
    Indices sizes(image.sizes.size(), 1);
    sizes[heightAxis] = sizes[widthAxis] = span;
    sizes[channelAxis] = channels;
    return sizes;
  });
  emitLoop(b, 0, tileCount, 1, [&](const Index &i) {
    Tile tile = getTile(i);
    SmallVector<bool> mayLeave;
    for (size_t axis = 0; axis < image.sizes.size(); ++axis)
      mayLeave.push_back(axis == heightAxis || axis == widthAxis || image.isPadded(axis));
    task.stage(image, applyMap(op.getMap(c.lhs), task.getLoopOrigin(op, tile)), patch.sizes, patch,
               outside, mayLeave);
    StridedAccess pixels = patch.access.select({heightAxis, widthAxis, channelAxis});
    StridedAccess row = {inputs.buffer, i * inputs.strides[0], {channels * span, channels, 1}};
    Index excess = 0;
    if (!isExact) {
      excess =
          emitWinogradGuard(task, pixels, channels, side, tile.sizes[height], tile.sizes[width]);
      memref::StoreOp::create(b, arith::IndexCastOp::create(b, b.getI32Type(), excess.toValue(b)),
                              excesses, i.toValue(b));
    }
    emitIfLess(
        b, 0, excess, [&] { Nest::copy({span, span, channels}, pixels, row).simplify().emit(b); },
        [&] { emitTransform2d(task, transform.input, pixels, row, channels); });
  });

  PackedLayout layout = c.getLayout(kernel, c.rhs);
  layout.winogradTile = side;
  BlockArgument argument = kernel.findView(op.getOperand(c.rhs))->argument;
  Value weights = kernel.parameters.getPacked(argument, layout);
  Index lastFilter = firstFilter + getTileSize(filters, columns, firstFilter);
  emitLoop(b, firstFilter, lastFilter, panel, [&](const Index &filter) {
    emitLoop(b, 0, points, 1, [&](const Index &point) {
      int64_t group = microKernel.depthGroup;
      Index depth = group > 1 ? group : channels;
      emitBatchReduce(b, microKernel,
                      {inputs.buffer, point * channels, {group, inputs.strides[0], 1}},
                      {weights,
                       (filter * points + point * panel) * channels,
                       {group * panel, group > 1 ? 1 : panel, group}},
                      {sums.buffer, point * panel, {sums.strides[0], 1}},
                      {channels / depth, tileCount, panel, depth}, zero, /*streams=*/true);
    });
    emitLoop(b, 0, tileCount, 1, [&](const Index &i) {
      Tile tile = getTile(i);
      tile.origin[filterAxis] = filter;
      tile.sizes[filterAxis] = getTileSize(filters, panel, filter);
      // The transform writes whole tiles, which a temporary has room for and the image may not.
      bool isTemporary = !kernel.findView(op.generic->getResult(0));
      StridedAccess result = task.getResult(op, 0, tile).select({c.outerRows.back(), *c.m, c.n});
      StridedAccess whole =
          isTemporary
              ? result
              : task.allocate(c.elementType, [&] { return Indices{side, side, panel}; }).access;
      StridedAccess own = {sums.buffer, i * sums.strides[0], {span * panel, panel, 1}};
      auto emitDirect = [&] {
        Value taps = kernel.parameters.getPacked(argument, c.getLayout(kernel, c.rhs));
        emitLoop(b, 0, side, 1, [&](const Index &y) {
          emitBatchReduce(b, microKernel,
                          {inputs.buffer,
                           i * inputs.strides[0] + y * span * channels,
                           {span * channels, channels, 1}},
                          {taps, filter * 9 * channels, {3 * channels * panel, panel, 1}},
                          own.from({y, 0, 0}).select({1, 2}), {3, side, panel, 3 * channels}, zero,
                          /*streams=*/false);
        });
        Nest::copy({side, side, panel}, own, whole).emit(b);
      };
      Index excess = 0;
      if (!isExact)
        excess =
            Index(b, arith::IndexCastOp::create(b, b.getIndexType(),
                                                memref::LoadOp::create(b, excesses, i.toValue(b)))
                         .getResult());
      emitIfLess(b, 0, excess, emitDirect, [&] {
        emitTransform2d(task, transform.output, own, whole, panel, /*shift=*/isExact ? 2 : 0);
      });
      if (!isTemporary)
        Nest::copy({tile.sizes[height], tile.sizes[width], tile.sizes[filterAxis]}, whole, result)
            .emit(b);
      task.emitOps(tile, 1);
    });
  });
}
