// A tile of a contraction runs one panel of B at a time, so that the panel stays in the nearest
// cache while the rows of A pass it:
//
//   for each panel of columns:
//     pack the panel, unless it is a weight that was packed at compile time
//     for each outer row (of a convolution's image, say):
//       linalg.fill, linalg.batch_reduce_matmul, the epilogue
//
// A is read where it lies, with any strides. A convolution's taps are the batch that is reduced.

#include "compiler/Tile/Contraction.h"

#include "compiler/Support/Constants.h"
#include "mlir/IR/IRMapping.h"

using namespace tensorc;
using linalg::GenericOp;

/// With fewer columns than this, most of each vector would be wasted.
static constexpr int64_t columnMinimum = 3;
/// Up to this many columns, rows of B lie close enough together to be read without packing.
static constexpr int64_t unpackedColumnLimit = 128;

static bool hasConversion(GenericOp op, unsigned input) {
  return !isa<BlockArgument>(getContractionFactor(op, input));
}

/// The free loops of an input that are left after axes were merged.
static SmallVector<unsigned> getWideLoops(const KernelOp &op, unsigned input) {
  return llvm::filter_to_vector(getFreeLoops(op.generic, input),
                                [&](unsigned loop) { return op.sizes[loop] != 1; });
}

static bool isPackable(const Kernel &kernel, const KernelOp &op, unsigned input) {
  const View *view = kernel.findView(op.getOperand(input));
  return view && kernel.isConstant(*view) && !hasConversion(op.generic, input) &&
         llvm::all_of(llvm::seq<unsigned>(op.sizes.size()), [&](unsigned loop) {
           return op.sizes[loop].isConstant() || !op.getMap(input).isFunctionOfDim(loop);
         });
}

std::optional<Contraction> Contraction::match(const Kernel &kernel, size_t position) {
  const KernelOp &op = kernel.ops[position];
  GenericOp generic = op.generic;
  Type type = getElementTypeOrSelf(generic.getResult(0));
  if (!isContraction(generic) || type.getIntOrFloatBitWidth() < 32)
    return std::nullopt;

  // B owns the result's last axis, so that results are stored in vectors.
  std::array free = {getWideLoops(op, 0), getWideLoops(op, 1)};
  auto getLastAxis = [&](unsigned input) -> int64_t {
    if (free[input].empty() || isWindow(op.getMap(input)) ||
        op.sizes[free[input].back()].estimate(columnMinimum) < columnMinimum)
      return -1;
    return *op.getMap(2).getResultPosition(getAffineDimExpr(free[input].back(), type.getContext()));
  };
  unsigned rhs = getLastAxis(1) >= getLastAxis(0), lhs = 1 - rhs;
  bool isPacked = isPackable(kernel, op, rhs);
  // With one row, each element of B is used once: packing it at run time would double the work.
  if (getLastAxis(rhs) < 0 || (free[lhs].empty() && !isPacked))
    return std::nullopt;

  int64_t panelBytes = std::max<int64_t>(64, 2 * kernel.target.getVectorBytes());
  Contraction c{.position = position,
                .lhs = lhs,
                .rhs = rhs,
                .n = free[rhs].back(),
                .elementType = type,
                .panelWidth = panelBytes / getElementBytes(type),
                .isPacked = isPacked};
  if (!free[lhs].empty())
    c.m = free[lhs].pop_back_val();
  c.outerRows = free[lhs];
  for (unsigned loop : llvm::seq<unsigned>(op.sizes.size()))
    if (op.sizes[loop] != 1 && loop != c.m && loop != c.n && !llvm::is_contained(c.outerRows, loop))
      (op.getMap(2).isFunctionOfDim(loop) ? c.batch : c.depth).push_back(loop);
  llvm::sort(c.depth, [&](unsigned first, unsigned second) {
    auto getAxis = [&](unsigned loop) {
      return llvm::find_if(op.getMap(lhs).getResults(),
                           [&](AffineExpr expr) { return expr.isFunctionOfDim(loop); });
    };
    return std::pair(getAxis(first), first) < std::pair(getAxis(second), second);
  });
  if (c.depth.empty() ||
      llvm::any_of(c.batch, [&](unsigned loop) { return !op.getMap(rhs).isFunctionOfDim(loop); }))
    return std::nullopt;
  return c;
}

PackedLayout Contraction::getLayout(const Kernel &kernel) const {
  const KernelOp &op = kernel.ops[position];
  Access access = *kernel.findAccess(op, rhs);
  auto getWalk = [&](unsigned loop) {
    return Walk{*op.sizes[loop].getConstant(), *access.strides[loop].getConstant()};
  };
  PackedLayout layout{
      .offset = *access.offset.getConstant(), .columns = getWalk(n), .width = panelWidth};
  llvm::transform(batch, std::back_inserter(layout.batch), getWalk);
  llvm::transform(depth, std::back_inserter(layout.depth), getWalk);
  return layout;
}

void tensorc::emitBatchReduce(ImplicitLocOpBuilder &b, const Access &lhs, const Access &rhs,
                              const Access &c, ArrayRef<Index> sizes, Value initial, bool streams) {
  Values inputs = {lhs.emitView(b, {sizes[0], sizes[1], sizes[3]}),
                   rhs.emitView(b, {sizes[0], sizes[3], sizes[2]})};
  Value output = c.emitView(b, {sizes[1], sizes[2]});
  if (initial)
    linalg::FillOp::create(b, initial, output);
  auto op = linalg::BatchReduceMatmulOp::create(b, inputs, ValueRange(output));
  if (streams)
    op->setAttr(streamsName, b.getUnitAttr());
}

namespace {
/// Emits one tile. Every access here is over the op's own loops.
class TileEmitter : Contraction {
public:
  TileEmitter(const Contraction &contraction, Task &task, const Tile &tile)
      : Contraction(contraction), task(task), b(task.b), tile(tile), op(task.kernel.ops[position]),
        generic(op.generic), sizes(task.getLoopSizes(op, tile)) {}

  size_t emit() {
    Access a = hasConversion(generic, lhs) ? convertLhs() : task.getInput(op, lhs, tile);
    Access source = isPacked ? getPackedWeights() : task.getInput(op, rhs, tile);
    accumulator = allocate(getRegisterLoops(), task.getLoopCapacity(op));
    const KernelOp *epilogue = task.findEpilogue(position);
    SmallVector<unsigned> parallel = batch;
    parallel.append(outerRows);
    parallel.append(getRegisterLoops());
    SmallVector<unsigned> own = parallel;
    Nest finish = epilogue ? task.getEpilogue(op, *epilogue, tile, accumulator, own)
                           : Nest::copy(sizes, accumulator, task.getResult(op, 0, tile));

    Indices point(sizes.size(), 0);
    forEach(batch, point, [&] {
      emitLoop(b, 0, sizes[n], panelWidth, [&](const Index &column) {
        point[n] = column;
        Index width = getTileSize(sizes[n], panelWidth, column);
        if (sizes[n].estimate(panelWidth) < panelWidth)
          width = sizes[n];
        Access panel = getPanel(source, point, width);
        forEach(outerRows, point, [&] {
          multiply(a.from(point), panel, point, width);
          Indices start(finish.sizes.size(), 0);
          for (auto [loop, ownLoop] : llvm::zip(parallel, own))
            start[ownLoop] = point[loop];
          Nest part = finish.from(start);
          part.inputs.front().offset = 0;
          part.sizes[own.back()] = width;
          part.select(ArrayRef(own).take_back(getRegisterLoops().size()))
              .emit(b)
              ->setAttr(epilogueName, b.getUnitAttr());
        });
      });
    });
    return epilogue ? 2 : 1;
  }

private:
  SmallVector<unsigned> getRegisterLoops() const {
    return m ? SmallVector<unsigned>{*m, n} : SmallVector<unsigned>{n};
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

  /// Dense scratch memory over these loops, in which `n` has one panel.
  Access allocate(ArrayRef<unsigned> loops, Indices capacity) {
    capacity[n] = panelWidth;
    AffineMap map = AffineMap::getMultiDimMapWithTargets(sizes.size(), loops, b.getContext());
    return task.allocate(elementType, [&] { return applyMap(map, capacity); }).access.through(map);
  }

  /// A copy that applies what the body does to an input before it multiplies.
  Nest convert(unsigned input, ArrayRef<Index> extents, const Access &from, const Access &to) {
    auto body = [this, input](ValueRange elements, Nest::LoopIndex) {
      SmallVector<Operation *> chain;
      for (Value value = getContractionFactor(generic, input); value.getDefiningOp();
           value = chain.back()->getOperand(0))
        chain.push_back(value.getDefiningOp());
      Value value = elements[0];
      if (generic.getBody()->getArgument(input).getType().isInteger(1))
        value = arith::TruncIOp::create(b, b.getI1Type(), value);
      for (Operation *step : llvm::reverse(chain)) {
        IRMapping mapping;
        mapping.map(step->getOperand(0), value);
        value = b.clone(*step, mapping)->getResult(0);
      }
      return Values{value};
    };
    return {extents, from, to, body};
  }

  Access convertLhs() {
    SmallVector<unsigned> loops = batch;
    loops.append(outerRows);
    if (m)
      loops.push_back(*m);
    loops.append(depth);
    Access converted = allocate(loops, task.getLoopCapacity(op));
    convert(lhs, sizes, task.getInput(op, lhs, tile), converted).select(loops).simplify().emit(b);
    return converted;
  }

  /// Here the stride of `n` is that between panels, divided by their width.
  Access getPackedWeights() {
    PackedLayout layout = getLayout(task.kernel);
    std::vector<int64_t> shape = layout.getShape();
    Indices dense = getDenseStrides(Indices(shape.begin(), shape.end()));
    BlockArgument weights = task.kernel.findView(op.getOperand(rhs))->argument;
    Access access{task.kernel.parameters.getPacked(weights, layout), 0, Indices(sizes.size(), 0)};
    SmallVector<unsigned> loops = batch;
    loops.push_back(n);
    loops.append(depth);
    for (auto [loop, stride] : llvm::zip(loops, dense))
      access.strides[loop] = loop == n ? stride / panelWidth : stride;
    return access.from(task.getLoopOrigin(op, tile));
  }

  Access getPanel(const Access &source, ArrayRef<Index> point, const Index &width) {
    Access panel = source.from(point);
    if (isPacked) {
      panel.strides[n] = 1;
      return panel;
    }
    if (panel.strides[n] == 1 && width == panelWidth && !hasConversion(generic, rhs) &&
        op.sizes[n].estimate(INT64_MAX) <= unpackedColumnLimit)
      return panel;
    SmallVector<unsigned> loops = depth;
    loops.push_back(n);
    Access packed = allocate(loops, op.sizes);
    Indices extents = sizes;
    extents[n] = panelWidth;
    // What memory held before might be denormal, which is slow to multiply.
    emitIfLess(b, width, panelWidth, [&] {
      Value zero = arith::ConstantOp::create(b, b.getZeroAttr(elementType));
      Nest::fill(extents, zero, packed).select(loops).simplify().emit(b);
    });
    extents[n] = width;
    convert(rhs, extents, panel, packed).select(loops).simplify().emit(b);
    return packed;
  }

  /// Leaves the product for one panel in the accumulator.
  void multiply(const Access &a, const Access &panel, ArrayRef<Index> point, const Index &width) {
    Nest reductions(sizes, {a, panel}, {}, nullptr);
    reductions.select(depth).simplify();
    while (reductions.sizes.size() < 2) {
      reductions.sizes.insert(reductions.sizes.begin(), 1);
      for (Access &input : reductions.inputs)
        input.strides.insert(input.strides.begin(), 1);
    }
    Index rows = m ? sizes[*m] : 1;
    Access c = {accumulator.buffer, 0, {panelWidth, 1}};
    Value initial = initialize(point, width);
    ArrayRef<Index> outer = ArrayRef(reductions.sizes).drop_back(2);
    if (initial && !outer.empty())
      Nest::fill({rows, panelWidth}, std::exchange(initial, {}), c).emit(b);
    emitLoops(b, outer, [&](ArrayRef<Index> position) {
      Indices start(position);
      start.append(2, 0);
      Access left = reductions.inputs[0].from(start), right = reductions.inputs[1].from(start);
      size_t taps = outer.size(), k = taps + 1;
      left.strides = {left.strides[taps], m ? a.strides[*m] : 1, left.strides[k]};
      right.strides = {right.strides[taps], right.strides[k], 1};
      emitBatchReduce(b, left, right, c,
                      {reductions.sizes[taps], rows, panelWidth, reductions.sizes[k]}, initial,
                      isPacked);
    });
  }

  /// Returns the value that the sums start from, or copies their starts to the accumulator.
  Value initialize(ArrayRef<Index> point, const Index &width) {
    Value init = generic.getOutputs()[0];
    if (Value fill = getFillValue(init))
      return task.kernel.getScalar(fill);
    if (!task.kernel.findView(init))
      return arith::ConstantOp::create(b, b.getZeroAttr(elementType));
    Indices extents = sizes;
    extents[n] = width;
    Nest::copy(extents, task.getInput(op, 2, tile).from(point), accumulator)
        .select(getRegisterLoops())
        .emit(b);
    return {};
  }

  Task &task;
  ImplicitLocOpBuilder &b;
  const Tile &tile;
  const KernelOp &op;
  GenericOp generic;
  Indices sizes;
  Access accumulator;
};
} // namespace

size_t Contraction::emit(Task &task, const Tile &tile) const {
  return TileEmitter(*this, task, tile).emit();
}
