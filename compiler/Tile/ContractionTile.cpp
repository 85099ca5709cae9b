// A tile of a contraction runs one panel of B at a time, so that the panel stays in the nearest
// cache while the rows of A pass it:
//
//   for each panel of columns:
//     pack the panel, unless it is a weight that was packed at compile time
//     for each outer row (of a convolution's image, say):
//       linalg.fill, linalg.batch_reduce_matmul, the epilogue
//
// A is read where it lies, with any strides. A convolution's taps are the batch that is reduced.
// A long sum goes a block at a time, both for the cache and for its accuracy.

#include "compiler/Support/SumBlocks.h"
#include "compiler/Tile/CrossedProduct.h"
#include "compiler/Tile/Epilogue.h"
#include "compiler/Tile/Outliers.h"
#include "compiler/Tile/ScaledBlocks.h"
#include "compiler/Tile/ThinTile.h"

using namespace tensorc;

/// With fewer rows than this, expanding a panel costs more than it saves.
static constexpr int64_t expandedRowMinimum = 3;

void tensorc::emitBatchReduce(ImplicitLocOpBuilder &b, const MicroKernel &microKernel,
                              const StridedAccess &lhs, const StridedAccess &rhs,
                              const StridedAccess &c, ArrayRef<Index> sizes, Value initial,
                              bool streams) {
  Values inputs = {lhs.emitView(b, {sizes[0], sizes[1], sizes[3]}),
                   rhs.emitView(b, {sizes[0], sizes[3], sizes[2]})};
  Value output = c.emitView(b, {sizes[1], sizes[2]});
  if (initial)
    linalg::FillOp::create(b, initial, output);
  auto op = linalg::BatchReduceMatmulOp::create(b, inputs, ValueRange(output));
  op->setAttr(gemmName,
              b.getAttr<GemmAttr>(microKernel.name, /*block_depth=*/std::nullopt,
                                  /*gathers_windows=*/false, /*skips_padding=*/false,
                                  /*finds_outliers=*/false, /*stored_as=*/FloatType(), streams));
}

namespace {
/// Emits one tile. Every access here is over the op's own loops.
class TileEmitter : Contraction {
public:
  TileEmitter(const Contraction &contraction, Task &task, const Tile &tile)
      : Contraction(contraction), task(task), b(task.b), tile(tile), op(task.kernel.ops[position]),
        sizes(task.getLoopSizes(op, tile)), operands(*this, task, tile),
        accumulator(operands.allocate(getRegisterLoops(), elementType)) {
    if (source == Source::ScaledBlocks)
      scaledBlocks.emplace(contraction, task, tile, operands);
    if (microKernel->crossesPairs())
      crossed.emplace(contraction, task, tile, operands);
  }

  /// The whole op's rows decide how, not the tile's, so that every tile sums in one order.
  void emit() {
    emitIfLess(
        b, source == Source::Activations ? getRowCount(op) : thinRowLimit, thinRowLimit,
        [&] { emitThinTile(*this, task, tile, operands); }, [&] { emitPanels(); });
  }

private:
  /// A panel of B times the rows of A.
  struct Product {
    /// Their accesses over the reductions.
    Nest reductions;
    Index rows, rowStride;
    int64_t columns;
    Index columnStride;
    /// The row of the accumulator that the first one goes to.
    Index firstRow = 0;
    /// In place of the contraction's, if set.
    const MicroKernel *microKernel = nullptr;
  };

  void emitPanels() {
    SmallVector<unsigned> outer = batch;
    llvm::append_range(outer, getRowsByTurns());
    Epilogue epilogue(*this, task, tile, accumulator, outer, getRegisterLoops());
    if (crossed)
      crossed->unscale(epilogue);
    if (findsOutliers) {
      SmallVector<unsigned> rows = getRegisterLoops();
      rows.pop_back();
      outliers.emplace(static_cast<const Contraction &>(*this), task, tile, operands.getLhs(),
                       outer, rows);
    }
    Indices point(sizes.size(), 0);
    forEach(batch, point, [&] {
      emitLoop(b, 0, sizes[n], panelWidth, [&](const Index &step) {
        point[n] = getColumn(step);
        // Tiles start on a panel, so only the op's last panel may be narrow.
        Index width = op.sizes[n].isMultipleOf(panelWidth) ? panelWidth
                      : sizes[n].estimate(panelWidth) < panelWidth
                          ? sizes[n]
                          : getTileSize(sizes[n], panelWidth, point[n]);
        auto emitExpanded = [&] {
          emitPanel(point, width, operands.getPanel(point, width), epilogue);
        };
        if (crossed)
          forEach(getRowsByTurns(), point, [&] { emitCrossed(point, width, epilogue); });
        else if (source != Source::CompressedWeights)
          emitExpanded();
        else if (widensAsItLoads())
          emitPanel(point, width, operands.getRhsAt(point).front(), epilogue);
        else
          emitIfLess(
              b, getRowCount(op), expandedRowMinimum,
              [&] { expandInRegisters(point, width, epilogue); }, emitExpanded);
      });
    });
  }

  void expandInRegisters(Indices point, const Index &width, const Epilogue &epilogue) {
    forEach(outerRows, point, [&] {
      Nest products = operands.getProducts(point, operands.getStepSizes(width), accumulator,
                                           getRegisterLoops());
      products.initialValues = {operands.initialize(point, width, accumulator, getRegisterLoops())};
      products.emit(b);
      epilogue.emit(point, width);
    });
  }

  /// Whether B has 16-bit floats that the CPU widens in an instruction or two. Expanding a panel
  /// first would leave the multipliers idle while it comes from memory.
  bool widensAsItLoads() const {
    using Element = MicroKernel::Element;
    std::optional<Element> stored = storedAs ? Element::of(storedAs) : getStoredType(op, rhs);
    return elementType.isF32() && stored &&
           (stored->kind == Element::BFloat ||
            (stored->kind == Element::Float && task.kernel.target.widensF16()));
  }

  void emitPanel(Indices point, const Index &width, const StridedAccess &panel,
                 const Epilogue &epilogue) {
    auto emitColumns = [&](int64_t columns) {
      forEach(getRowsByTurns(), point, [&] { emitRows(point, width, panel, columns, epilogue); });
    };
    emitIfLess(
        b, endsInHalfPanel() ? width : panelWidth, panelWidth, [&] { emitColumns(panelWidth / 2); },
        [&] { emitColumns(panelWidth); });
  }

  /// The rows at `point` times the first `columns` of a panel, of which `width` are in the result.
  void emitRows(ArrayRef<Index> point, const Index &width, const StridedAccess &panel,
                int64_t columns, const Epilogue &epilogue) {
    Product product = getProduct(operands.getLhs().from(point), panel, columns);
    Value initial = operands.initialize(point, width, accumulator, getRegisterLoops());
    if (scaledBlocks || skipsPadding || microKernel->mayOverflow())
      fillSums(product, std::exchange(initial, {}));
    if (scaledBlocks || skipsPadding) {
      if (scaledBlocks)
        scaledBlocks->multiply(point, accumulator);
      else
        addInsideTaps(Indices(point), panel, columns);
      return (void)epilogue.emit(point, width);
    }
    if (outliers)
      outliers->correct(point, panel, getSums(product), columns);
    else if (microKernel->mayOverflow())
      addExcess(product, operands.getLhs().from(point), panel);
    auto emitWhole = [&] {
      multiply(product, initial);
      epilogue.emit(point, width)->setAttr(epilogueName, b.getUnitAttr());
    };
    std::optional<SumBlocks> blocks =
        blockDepth ? SumBlocks::plan(product.reductions.sizes, *blockDepth) : std::nullopt;
    if (!blocks)
      return emitWhole();
    emitIfLess(b, getDepth(op), *blockDepth + 1, emitWhole, [&] {
      multiplyInBlocks(product, *blocks, initial);
      epilogue.emit(point, width);
    });
  }

  void emitCrossed(ArrayRef<Index> point, const Index &width, const Epilogue &epilogue) {
    Product product = {crossed->getReduction(point), getRegisterRows(), crossed->getRowStride(),
                       panelWidth, 1};
    Value zero = arith::ConstantOp::create(b, b.getZeroAttr(elementType));
    std::optional<SumBlocks> blocks = crossed->planBlocks();
    auto emitWith = [&](const MicroKernel *chosen) {
      product.microKernel = chosen;
      blocks ? multiplyInBlocks(product, *blocks, zero) : multiply(product, zero);
    };
    epilogue.prefetch(point, panelWidth);
    emitIfLess(
        b, 0, crossed->openPanel(point), [&] { emitWith(microKernel); },
        [&] { emitWith(&microKernel->getUncrossed()); });
    epilogue.emit(point, width);
  }

  Index getRegisterRows() const {
    return (m ? sizes[*m] : 1) * (gathersWindows ? sizes[outerRows.back()] : 1);
  }

  /// The outer rows of which each position takes a product of its own.
  ArrayRef<unsigned> getRowsByTurns() const {
    return ArrayRef(outerRows).drop_back(gathersWindows);
  }

  SmallVector<unsigned> getRegisterLoops() const {
    if (gathersWindows)
      return {outerRows.back(), *m, n};
    return m ? SmallVector<unsigned>{*m, n} : SmallVector<unsigned>{n};
  }

  /// Whether the last panel is at most half full, and that is much of the whole op's work.
  bool endsInHalfPanel() const {
    int64_t columns = op.sizes[n].estimate(0);
    return !scaledBlocks && columns < 6 * panelWidth && columns % panelWidth != 0 &&
           columns % panelWidth <= panelWidth / 2;
  }

  /// In a recurrence, odd trips take the panels backwards. They then start with the weights that
  /// are still in cache, where the same order each time would find none.
  Index getColumn(const Index &step) const {
    Value trip = getTrip(task.kernel);
    if (!trip)
      return step;
    return selectIfLess(b, Index(b, trip) % 2, 1, step,
                        roundUp(sizes[n], panelWidth) - panelWidth - step);
  }

  /// Runs `body` with `point` at each position of these loops in the tile.
  void forEach(ArrayRef<unsigned> loops, Indices &point, function_ref<void()> body) {
    auto trips = llvm::map_to_vector(loops, [&](unsigned loop) { return sizes[loop]; });
    emitLoops(b, trips, [&](ArrayRef<Index> position) {
      for (auto [loop, index] : llvm::zip(loops, position))
        point[loop] = index;
      body();
    });
    for (unsigned loop : loops)
      point[loop] = 0;
  }

  Product getProduct(const StridedAccess &a, const StridedAccess &panel, int64_t columns) const {
    Nest reductions(sizes, {a, panel}, {}, nullptr);
    reductions.sizes[depth.back()] = getLastDepth(op);
    reductions.select(depth).simplify();
    return {reductions, getRegisterRows(), m ? a.strides[*m] : 1, columns, panel.strides[n]};
  }

  StridedAccess getSums(const Product &product) const {
    return {accumulator.buffer, product.firstRow * panelWidth, {panelWidth, 1}};
  }

  /// The rows of the register tiles at `point` whose element of A lies inside the image.
  std::pair<Index, Index> findInsideRows(ArrayRef<Index> point) const {
    const View &image = *task.kernel.findView(op.getOperand(lhs));
    Indices whole = task.getLoopOrigin(op, tile);
    for (auto [position, offset] : llvm::zip(whole, point))
      position = position + offset;
    AffineMap map = op.getMap(lhs);
    Index begin = 0, end = sizes[*m];
    for (auto [axis, padded] : llvm::enumerate(applyMap(map, whole))) {
      if (!image.isPadded(axis))
        continue;
      Index at = padded - image.low[axis], size = image.sizes[axis];
      Index step = getWindowSteps(map.getSubMap(axis))[*m];
      if (step == 0) {
        end = selectIfLess(b, min(at, size - 1 - at), 0, 0, end);
        continue;
      }
      begin = max(begin, ceilDiv(max(0 - at, 0), step));
      end = min(end, ceilDiv(max(size - at, 0), step));
    }
    return {begin, end};
  }

  /// Each tap is a product over the channels, and a block of the whole sum.
  void addInsideTaps(Indices point, const StridedAccess &panel, int64_t columns) {
    ArrayRef<unsigned> taps = ArrayRef(depth).drop_back();
    forEach(taps, point, [&] {
      auto [begin, end] = findInsideRows(point);
      Indices inside = point, tap(point.size(), 0);
      inside[*m] = begin;
      for (unsigned loop : taps)
        tap[loop] = point[loop];
      emitIfLess(b, begin, end, [&] {
        StridedAccess a = operands.getLhs().from(inside);
        Product product = {Nest(sizes, {a, panel.from(tap)}, {}, nullptr).select(depth.back()),
                           end - begin,
                           a.strides[*m],
                           columns,
                           panel.strides[n],
                           begin};
        if (blockDepth && getDepth(op).estimate(INT64_MAX) > *blockDepth)
          multiplyInBlocks(product, {.loop = 0, .length = *blockDepth}, {});
        else
          multiply(product, {});
      });
    });
  }

  void fillSums(const Product &product, Value initial) {
    if (initial)
      Nest::fill({product.rows, panelWidth}, initial, getSums(product)).simplify().emit(b);
  }

  /// Adds the steps that packing has split off this panel; see Overflow.h.
  void addExcess(const Product &product, const StridedAccess &a, const StridedAccess &panel) {
    auto getPart = [&](PackedLayout::Part part) {
      PackedLayout layout = getLayout(task.kernel, rhs);
      layout.part = part;
      return task.kernel.parameters.getPacked(task.kernel.findView(op.getOperand(rhs))->argument,
                                              layout);
    };
    Value steps = getPart(PackedLayout::Part::Excess),
          index = getPart(PackedLayout::Part::ExcessIndex);
    auto read = [&](const Index &entry) { return loadIndex(b, index, entry); };
    int64_t group = microKernel->depthGroup, stepDepth = microKernel->getStepDepth();
    auto counts = llvm::map_to_vector(depth, [&](unsigned loop) { return op.sizes[loop]; });
    counts.back() = getLastDepth(op) / stepDepth;
    Index number = panel.offset / (tensorc::product(counts) * stepDepth * panelWidth);
    Index panelCount = ceilDiv(op.sizes[n], panelWidth);
    for (unsigned loop : batch)
      panelCount = panelCount * op.sizes[loop];
    emitLoop(b, read(number), read(number + 1), 1, [&](const Index &step) {
      Indices position = delinearize(read(panelCount + 1 + step), counts);
      position.back() = position.back() * stepDepth;
      StridedAccess left = {
          a.buffer, a.select(depth).getOffsetAt(position), {group, product.rowStride, 1}};
      StridedAccess right = {steps, step * stepDepth * panelWidth, {group * panelWidth, 1, group}};
      emitBatchReduce(b, *microKernel, left, right, getSums(product),
                      {microKernel->groups, product.rows, product.columns, group}, {},
                      /*streams=*/false);
    });
  }

  /// Adds the product to the accumulator, or to `initial` if that is given.
  void multiply(Product product, Value initial) {
    Nest &reductions = product.reductions;
    if (int64_t group = microKernel->depthGroup; group > 1) {
      reductions.sizes.back() = reductions.sizes.back() / group;
      reductions.sizes.push_back(group);
      for (StridedAccess &input : reductions.inputs) {
        input.strides.back() = input.strides.back() * group;
        input.strides.push_back(1);
      }
    }
    while (reductions.sizes.size() < 2) {
      reductions.sizes.insert(reductions.sizes.begin(), 1);
      for (StridedAccess &input : reductions.inputs)
        input.strides.insert(input.strides.begin(), 1);
    }
    StridedAccess c = getSums(product);
    ArrayRef<Index> outer = ArrayRef(reductions.sizes).drop_back(2);
    if (!outer.empty())
      fillSums(product, std::exchange(initial, {}));
    emitLoops(b, outer, [&](ArrayRef<Index> position) {
      Indices start(position);
      start.append(2, 0);
      StridedAccess left = reductions.inputs[0].from(start),
                    right = reductions.inputs[1].from(start);
      size_t taps = outer.size(), k = taps + 1;
      left.strides = {left.strides[taps], product.rowStride, left.strides[k]};
      right.strides = {right.strides[taps], right.strides[k], product.columnStride};
      emitBatchReduce(b, product.microKernel ? *product.microKernel : *microKernel, left, right, c,
                      {reductions.sizes[taps], product.rows, product.columns, reductions.sizes[k]},
                      initial,
                      source != Source::Activations && isa<BlockArgument>(right.buffer) &&
                          !getTrip(task.kernel));
    });
  }

  void forEachBlock(const Product &whole, SumBlocks blocks,
                    function_ref<void(const Product &)> body) {
    const Indices &extents = whole.reductions.sizes;
    emitLoops(b, ArrayRef(extents).take_front(blocks.loop), [&](ArrayRef<Index> outer) {
      emitLoop(b, 0, extents[blocks.loop], blocks.length, [&](const Index &first) {
        Indices start(outer);
        start.push_back(first);
        start.resize(extents.size(), 0);
        Product block = whole;
        for (StridedAccess &input : block.reductions.inputs)
          input = input.from(start);
        std::fill_n(block.reductions.sizes.begin(), blocks.loop, 1);
        block.reductions.sizes[blocks.loop] =
            getTileSize(extents[blocks.loop], blocks.length, first);
        block.reductions.simplify();
        body(block);
      });
    });
  }

  /// As `multiply`. Each block's sums start from zero, unless the terms must be added in order.
  void multiplyInBlocks(const Product &product, SumBlocks blocks, Value initial) {
    Indices extents = {product.rows, product.columns};
    StridedAccess sums = getSums(product);
    fillSums(product, initial);
    if (elementType.isInteger() || task.kernel.target.strictMath)
      return forEachBlock(product, blocks, [&](const Product &block) { multiply(block, {}); });

    Type wide = b.getF64Type();
    StridedAccess totals = {operands.allocate(getRegisterLoops(), wide).buffer, 0, sums.strides};
    Nest::convert(b, extents, sums, totals).simplify().emit(b);
    Value zero = arith::ConstantOp::create(b, b.getZeroAttr(elementType));
    forEachBlock(product, blocks, [&](const Product &block) {
      multiply(block, zero);
      Nest::accumulate(b, extents, sums, totals).simplify().emit(b);
    });
    Nest::convert(b, extents, totals, sums).simplify().emit(b);
  }

  int64_t panelWidth = microKernel->panelWidth;
  Task &task;
  ImplicitLocOpBuilder &b;
  const Tile &tile;
  const KernelOp &op;
  Indices sizes;
  Operands operands;
  StridedAccess accumulator;
  std::optional<ScaledBlocks> scaledBlocks;
  std::optional<Outliers> outliers;
  std::optional<CrossedProduct> crossed;
};
} // namespace

size_t Contraction::emit(Task &task, const Tile &tile) const {
  TileEmitter(*this, task, tile).emit();
  return task.findEpilogue(position) ? 2 : 1;
}
