#include "compiler/Tile/Epilogue.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace tensorc;

static Nest makeNest(const Contraction &c, Task &task, const Tile &tile, const StridedAccess &sums,
                     SmallVector<unsigned> &loops) {
  const KernelOp &op = task.kernel.ops[c.position];
  if (const KernelOp *next = task.findEpilogue(c.position))
    return task.getEpilogue(op, *next, tile, sums, loops);
  return Nest::copy(task.getLoopSizes(op, tile), sums, task.getResult(op, 0, tile));
}

Epilogue::Epilogue(const Contraction &c, Task &task, const Tile &tile, const StridedAccess &sums,
                   ArrayRef<unsigned> outer, ArrayRef<unsigned> inner)
    : b(task.b), innerCount(inner.size()),
      loops(llvm::to_vector(llvm::concat<const unsigned>(outer, inner))), ownLoops(loops),
      nest(makeNest(c, task, tile, sums, ownLoops)) {}

void Epilogue::mapSums(ArrayRef<StridedAccess> others, std::function<Value(ValueRange)> combine) {
  auto toOwnLoops = [&](const StridedAccess &access) {
    StridedAccess moved = {access.buffer, access.offset, Indices(nest.sizes.size(), 0)};
    for (auto [loop, own] : llvm::zip(loops, ownLoops))
      moved.strides[own] = access.strides[loop];
    return moved;
  };
  nest.mapFirstInput(llvm::map_to_vector(others, toOwnLoops), std::move(combine));
}

Nest Epilogue::getPart(ArrayRef<Index> point, const Index &width) const {
  Indices start(nest.sizes.size(), 0);
  for (auto [loop, own] : llvm::zip(loops, ownLoops))
    start[own] = point[loop];
  Nest part = nest.from(start);
  part.inputs.front().offset = 0;
  part.sizes[ownLoops.back()] = width;
  return part.select(ArrayRef(ownLoops).take_back(innerCount));
}

linalg::GenericOp Epilogue::emit(ArrayRef<Index> point, const Index &width) const {
  return getPart(point, width).emit(b);
}

void Epilogue::prefetch(ArrayRef<Index> point, int64_t width) const {
  constexpr int64_t lineBytes = 64;
  Nest part = getPart(point, 1);
  emitLoops(b, part.sizes, [&](ArrayRef<Index> row) {
    for (const StridedAccess &access :
         llvm::concat<const StridedAccess>(part.inputs, part.outputs)) {
      if (!isa<BlockArgument>(access.buffer) || access.strides.front() == 0 ||
          access.strides.back() != 1)
        continue;
      for (int64_t column = 0; column < width;
           column += lineBytes / getElementBytes(access.getElementType()))
        memref::PrefetchOp::create(b, access.buffer, (access.getOffsetAt(row) + column).toValue(b),
                                   /*isWrite=*/false, /*localityHint=*/2, /*isDataCache=*/true);
    }
  });
}
