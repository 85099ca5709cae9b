// The operands of one tile of a contraction, in the types and layouts that the micro-kernel reads.
#pragma once

#include "compiler/Tile/Contraction.h"

namespace tensorc {

/// Every access here is over the op's own loops, from the tile's origin. A `point` is a position
/// in those loops, and `width` is the number of columns in its panel.
class Operands {
public:
  /// Emits what the whole tile needs: padding and converting A.
  Operands(const Contraction &contraction, Task &task, const Tile &tile);

  const StridedAccess &getLhs() const { return lhs; }
  bool isTransposed() const {
    return c.source == Contraction::Source::Activations && rhs[0].strides[c.n] != 1;
  }
  /// Whether B can be read as it lies.
  bool isPanelReady(const Index &width) const;
  /// B at `point`, packed or expanded into scratch memory unless it is ready.
  StridedAccess getPanel(ArrayRef<Index> point, const Index &width);
  /// The products of a box of these `extents` as plain loops, with B expanded in registers. They
  /// run over the `parallel` loops and the reductions.
  Nest getProducts(ArrayRef<Index> point, ArrayRef<Index> extents, const StridedAccess &sums,
                   ArrayRef<unsigned> parallel);
  /// Returns the value that the sums start from, or copies their starts to `sums`.
  Value initialize(ArrayRef<Index> point, const Index &width, const StridedAccess &sums,
                   ArrayRef<unsigned> parallel);
  /// The trips of the op's loops over one panel. Packed weights have every column.
  Indices getStepSizes(const Index &width) const;

  /// Dense scratch memory over these loops, in which the columns are one panel. The last `rowLoops`
  /// of them make a row, which may be padded.
  StridedAccess allocate(ArrayRef<unsigned> loops, Type type, size_t rowLoops = 0);

  /// Scratch memory with `length` floats at each position of these loops.
  StridedAccess allocateRows(ArrayRef<unsigned> loops, int64_t length);

  /// B and its parameters in the panel at `point`.
  SmallVector<StridedAccess> getRhsAt(ArrayRef<Index> point) const;
  /// A scalar of the op's body, from the `elements` of these `inputs`.
  Value evaluate(Value scalar, ArrayRef<unsigned> inputs, ValueRange elements) const;

private:
  void prepareLhs();
  bool isLhsReady(const StridedAccess &access) const;
  bool overlapsItself() const;
  StridedAccess allocatePanel(ArrayRef<unsigned> loops);
  StridedAccess getPacked(unsigned input);
  /// The factor of this input, from the elements of it and its parameters.
  Value evaluate(unsigned input, ValueRange elements) const;
  /// B's factors for one step along k: two when they share a byte, else one.
  Values evaluateRhs(ValueRange elements) const;
  /// An access for each of the values of k that one step covers.
  SmallVector<StridedAccess> spreadOverStep(const StridedAccess &access) const;

  const Contraction &c;
  int64_t panelWidth = c.microKernel->panelWidth;
  Task &task;
  ImplicitLocOpBuilder &b;
  const Tile &tile;
  const KernelOp &op;
  Indices sizes;
  StridedAccess lhs;
  SmallVector<StridedAccess> rhs;
  /// How many values of k share a byte of B.
  int64_t step = 1;
};

} // namespace tensorc
