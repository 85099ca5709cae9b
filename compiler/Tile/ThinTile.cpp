// Such a product takes as long as it takes to read B. So B is read where it lies, once for all the
// rows, and in the order of its memory: a run of columns at a time, and of those a block of rows.

#include "compiler/Tile/ThinTile.h"

#include "compiler/Support/SumBlocks.h"
#include "compiler/Tile/Epilogue.h"

using namespace tensorc;

static constexpr int64_t runColumns = 128, blockDepth = 64;

void tensorc::emitThinTile(const Contraction &c, Task &task, const Tile &tile, Operands &operands) {
  ImplicitLocOpBuilder &b = task.b;
  const KernelOp &op = task.kernel.ops[c.position];
  Indices sizes = task.getLoopSizes(op, tile), point(sizes.size(), 0);
  // The innermost row loop runs its trips side by side, which takes a size that is known.
  SmallVector<unsigned> loops = c.outerRows;
  loops.push_back(*c.m);
  llvm::sort(loops, [&](unsigned x, unsigned y) {
    return std::pair(sizes[x].isConstant(), x) < std::pair(sizes[y].isConstant(), y);
  });
  loops.push_back(c.n);
  auto allocate = [&](Type type) {
    StridedAccess sums =
        task.allocate(type, [] { return Indices{thinRowLimit * runColumns}; }).access;
    sums.strides.assign(sizes.size(), 0);
    Index stride = 1;
    for (unsigned loop : llvm::reverse(loops))
      sums.strides[loop] = std::exchange(stride, stride * (loop == c.n ? runColumns : sizes[loop]));
    return sums;
  };
  StridedAccess sums = allocate(c.elementType);
  Epilogue finish(c, task, tile, sums, c.batch, loops);

  auto emitProducts = [&](ArrayRef<Index> start, ArrayRef<Index> extents, Value initial) {
    Nest products = operands.getProducts(start, extents, sums, loops);
    products.initialValues = {initial};
    if (linalg::GenericOp nest = products.emit(b); !isElementwise(nest))
      nest->setAttr(streamsName, b.getUnitAttr());
  };
  auto multiply = [&](const Index &width) {
    Indices extents = sizes;
    extents[c.n] = width;
    Value initial = operands.initialize(point, width, sums, loops);
    unsigned k = c.depth.front();
    // Dot products are cut into blocks as they are vectorised.
    if (operands.isTransposed() || c.elementType.isInteger() || task.kernel.target.strictMath ||
        c.depth.size() > 1 || sizes[k].estimate(INT64_MAX) <= 2 * blockDepth) {
      return emitProducts(point, extents, initial);
    }
    StridedAccess totals = allocate(b.getF64Type());
    if (initial)
      Nest::fill(extents, convertFloats(b, initial, b.getF64Type()), totals).select(loops).emit(b);
    else
      Nest::convert(b, extents, sums, totals).select(loops).emit(b);
    emitLoop(b, 0, sizes[k], blockDepth, [&](const Index &first) {
      Indices start = point, block = extents;
      start[k] = first;
      block[k] = min(blockDepth, sizes[k] - first);
      emitProducts(start, block, arith::ConstantOp::create(b, b.getZeroAttr(c.elementType)));
      Nest::accumulate(b, extents, sums, totals).select(loops).emit(b);
    });
    Nest::convert(b, extents, totals, sums).select(loops).emit(b);
  };
  auto batches = llvm::map_to_vector(c.batch, [&](unsigned loop) { return sizes[loop]; });
  emitLoops(b, batches, [&](ArrayRef<Index> position) {
    for (auto [loop, index] : llvm::zip(c.batch, position))
      point[loop] = index;
    emitLoop(b, 0, sizes[c.n], runColumns, [&](const Index &column) {
      point[c.n] = column;
      Index width = sizes[c.n].estimate(runColumns) < runColumns
                        ? sizes[c.n]
                        : getTileSize(sizes[c.n], runColumns, column);
      multiply(width);
      finish.emit(point, width);
    });
  });
}
