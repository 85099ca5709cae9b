// The sums of a product whose integer factors have a scale for each block of the sum.
#pragma once

#include "compiler/Support/Dequantization.h"
#include "compiler/Tile/Operands.h"

namespace tensorc {

class ScaledBlocks {
public:
  /// Emits what the whole tile needs: the sum of each block of A, for the zero points of B.
  ScaledBlocks(const Contraction &c, Task &task, const Tile &tile, Operands &operands);

  /// Adds the product of the rows and the panel at `point` to `totals`, which are in floats.
  void multiply(ArrayRef<Index> point, const StridedAccess &totals);

private:
  /// The same for one block of so many rows.
  void multiplyBlock(ArrayRef<Index> point, int64_t rows, const StridedAccess &totals);
  /// `elements` are a block's integer sum, its sum of A if that is needed, and the parameters.
  Value scale(ValueRange elements, Value total) const;

  const Contraction &c;
  ImplicitLocOpBuilder &b;
  const KernelOp &op;
  Operands &operands;
  Indices sizes;
  Dequantization a, w;
  /// What packing has added to each integer of B.
  int64_t shift = 0;
  /// The inputs that are parameters, those of A first, and the accesses of those of A.
  SmallVector<unsigned> parameters;
  SmallVector<StridedAccess> lhsParameters;
  StridedAccess blockSums;
  std::optional<StridedAccess> lhsSums;
};

} // namespace tensorc
