// Takes the sums of a contraction from scratch memory to its result, through the op after it if
// that can read them there.
#pragma once

#include "compiler/Tile/Contraction.h"

namespace tensorc {

class Epilogue {
public:
  /// `sums` holds one position of the `outer` loops, and the whole of the `inner` ones. The last of
  /// those is a run of columns.
  Epilogue(const Contraction &c, Task &task, const Tile &tile, const StridedAccess &sums,
           ArrayRef<unsigned> outer, ArrayRef<unsigned> inner);

  /// Takes `combine` of each sum and the elements of `others`, which are over the contraction's
  /// loops, in place of the sum.
  void mapSums(ArrayRef<StridedAccess> others, std::function<Value(ValueRange)> combine);

  /// Finishes the `width` columns at `point`, a position in the contraction's loops.
  linalg::GenericOp emit(ArrayRef<Index> point, const Index &width) const;
  /// Asks for the lines that it will read and write, other than those of scratch memory.
  void prefetch(ArrayRef<Index> point, int64_t width) const;

private:
  Nest getPart(ArrayRef<Index> point, const Index &width) const;

  ImplicitLocOpBuilder &b;
  size_t innerCount;
  /// Those loops, and the same as loops of the nest.
  SmallVector<unsigned> loops, ownLoops;
  Nest nest;
};

} // namespace tensorc
