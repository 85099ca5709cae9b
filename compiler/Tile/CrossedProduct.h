// The operands of a product whose micro-kernel crosses pairs, and the scales of its sums.
#pragma once

#include "compiler/Support/Formula.h"
#include "compiler/Support/SumBlocks.h"
#include "compiler/Target/Balance.h"
#include "compiler/Tile/Epilogue.h"
#include "compiler/Tile/Operands.h"

namespace tensorc {

class CrossedProduct {
public:
  /// Emits what the whole tile needs: a balanced copy of A.
  CrossedProduct(const Contraction &c, Task &task, const Tile &tile, Operands &operands);

  /// A at `point` and its panel, as one reduction.
  Nest getReduction(ArrayRef<Index> point) const;
  Index getRowStride() const { return c.m ? lhs.strides[*c.m] : 1; }
  /// Reads the header of that panel. Gives 1 if the two may be crossed, or 0 if they take the usual
  /// multiply-adds.
  Index openPanel(ArrayRef<Index> point) const;
  /// Blocks of whole steps, if the sum is longer than one.
  std::optional<SumBlocks> planBlocks() const;
  /// Makes the epilogue undo the scaling of the sums, and add what they start from.
  void unscale(Epilogue &epilogue) const;

private:
  /// An access of the op's depth, which is contiguous, as the last loop of the nests below.
  StridedAccess alongDepth(const StridedAccess &access, int64_t shift = 0) const;
  void emit(const Index &length, ArrayRef<StridedAccess> inputs, ArrayRef<StridedAccess> outputs,
            function_ref<Values(ArrayRef<Formula>)> body) const;
  void scaleRows(const StridedAccess &source, const StridedAccess &weights);
  void cancelPairs(const StridedAccess &weights);

  const Contraction &c;
  Task &task;
  const Tile &tile;
  ImplicitLocOpBuilder &b;
  Operands &operands;
  Indices sizes;
  int64_t depth, panelWidth = c.microKernel->panelWidth;
  BalancedRows parts{depth};
  SmallVector<unsigned> rowLoops;
  StridedAccess lhs, panels, scales, columnScales, squares, verdict;
};

} // namespace tensorc
