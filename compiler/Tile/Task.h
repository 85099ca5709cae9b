// The code that one thread runs for one tile of a kernel.
#pragma once

#include "compiler/Tile/Kernel.h"
#include "compiler/Tile/Nest.h"

namespace tensorc {

/// A box in the kernel's axes.
struct Tile {
  Indices origin, sizes;
};

/// The size of the tile at `origin`, when `size` is cut into tiles of `tile`.
Index getTileSize(const Index &size, const Index &tile, const Index &origin);

/// Splits `linear` into coordinates below `counts`, the last one fastest.
Indices delinearize(Index linear, ArrayRef<Index> counts);

/// If an input is a constant that is laid out anew: the loop along which it is then contiguous.
std::optional<unsigned> findReorderedLoop(const Kernel &kernel, const KernelOp &op, unsigned input);

/// While it lives, the kernel's builder stands in the body of an scf.forall.
class Task {
public:
  /// `capacity` bounds the sizes of every tile, and so those of the scratch buffers.
  Task(Kernel &kernel, const Index &count, ArrayRef<Index> capacity);

  /// Scratch memory of this thread. `getSizes` runs outside the loop over tasks.
  View allocate(Type elementType, function_ref<Indices()> getSizes);

  /// The tile at these coordinates, which count whole tiles.
  Tile locate(ArrayRef<Index> coordinates) const;
  Indices getLoopSizes(const KernelOp &op, const Tile &tile) const;
  Indices getLoopOrigin(const KernelOp &op, const Tile &tile) const;
  Indices getLoopCapacity(const KernelOp &op) const { return getLoopSizes(op, {{}, capacity}); }

  /// Where a tile of an input is, over the op's loops. Pads it in scratch memory if need be.
  StridedAccess getInput(const KernelOp &op, unsigned input, const Tile &tile);
  /// The same for a window, with each element converted once, to `type`. The input's last axis is
  /// stored as a multiple of `alignment` elements.
  StridedAccess getConvertedInput(const KernelOp &op, unsigned input, const Tile &tile, Type type,
                                  int64_t alignment, const Nest::Body &convert);
  StridedAccess getResult(const KernelOp &op, unsigned result, const Tile &tile);
  /// The op on a tile. `given` stands in for the tensor of its first member, and comes first.
  Nest getNest(const KernelOp &op, const Tile &tile,
               std::optional<std::pair<Value, StridedAccess>> given = std::nullopt);

  /// Copies the box of `view` at `start` to `to`, with `outside` where the view has no element.
  /// Only the axes for which `mayLeave` is set are clipped. `to` may be larger than the box.
  void stage(const View &view, ArrayRef<Index> start, ArrayRef<Index> extents, const View &to,
             Value outside, ArrayRef<bool> mayLeave);

  /// The op after `position`, if it can take that op's result straight from registers.
  const KernelOp *findEpilogue(size_t position) const;
  /// The epilogue of `op` over the loops of `op`, with `accumulator` in place of its result.
  Nest getEpilogue(const KernelOp &op, const KernelOp &epilogue, const Tile &tile,
                   const StridedAccess &accumulator, SmallVector<unsigned> &loops);

  /// Emits the ops from `first` on, for one tile.
  void emitOps(const Tile &tile, size_t first = 0);

  Kernel &kernel;
  ImplicitLocOpBuilder &b;
  Index id;

private:
  /// The same task, at work on the kernel's producer.
  Task(const Task &consumer, ArrayRef<Index> capacity);
  /// Computes the box at `start` of the producer's result. No box is larger than `to`.
  void produce(ArrayRef<Index> start, ArrayRef<Index> sizes, const View &to);
  /// The box of an input that a tile reads, over the input's own axes. It is padded if need be.
  View getBox(const KernelOp &op, unsigned input, const Tile &tile);
  /// The access over the op's loops, of a copy of that box.
  StridedAccess readBox(const KernelOp &op, unsigned input, const Tile &tile,
                        StridedAccess box) const;
  StridedAccess getReordered(const KernelOp &op, unsigned input, unsigned last, const Tile &tile);
  Value findOverwritable(const KernelOp &op) const;
  StridedAccess getTemporary(Value tensor, AffineMap map);
  Values cloneBody(const KernelOp &op, ValueRange elements, function_ref<Index(unsigned)> position);
  /// Returns how many ops it took.
  size_t emitGeneric(size_t position, const Tile &tile);

  OpBuilder::InsertionGuard guard;
  Operation *forall;
  Indices capacity;
  DenseMap<Value, View> temporaries;
};

} // namespace tensorc
