// A kernel on tensors, described by sizes and strides over the buffers of its tiled function.
#pragma once

#include "compiler/Dialect/Attributes.h"
#include "compiler/Support/StridedAccess.h"
#include "compiler/Support/Structure.h"
#include "compiler/Tile/Parameters.h"

namespace tensorc {

/// Where a tensor's elements are. The access has a stride for each axis.
struct View {
  StridedAccess access;
  Indices sizes;
  /// The argument that is viewed. Its buffer is asked for only when it is read as it is.
  BlockArgument argument;
  /// When set, the tensor is this view surrounded by `padValue`, with `low` elements before it.
  Value padValue;
  Indices low, high;
  /// Whether the tensor lies nowhere: the kernel's producer computes the part that a tile reads.
  bool isProduced = false;

  bool isPadded(size_t axis) const { return padValue && (low[axis] != 0 || high[axis] != 0); }
};

struct KernelOp {
  mutable linalg::GenericOp generic;
  /// The trips of each loop. When two axes are merged, the outer one's loop is left with 1.
  Indices sizes;
  /// The loop that runs along each axis of the kernel.
  SmallVector<unsigned> axisLoops;

  AffineMap getMap(unsigned operand) const;
  /// The position among the operands of the first init.
  unsigned getInit() const { return generic.getNumDpsInputs(); }
  Value getOperand(unsigned operand) const { return generic->getOperand(operand); }
  std::optional<size_t> getAxis(unsigned loop) const;
};

class Kernel {
public:
  /// `b` stands in the empty body of the tiled function.
  Kernel(func::FuncOp source, Parameters &parameters, ImplicitLocOpBuilder &b);

  /// The view of a tensor that lies outside the kernel; null for a temporary.
  const View *findView(Value tensor) const;
  /// The access of an operand that lies outside the kernel, over the loops of its op.
  std::optional<StridedAccess> findAccess(const KernelOp &op, unsigned operand) const;
  /// The access of a view, with its buffer.
  StridedAccess open(const View &view);
  /// Whether the view is a static part of a constant.
  bool isConstant(const View &view) const;
  /// The most trips that any op makes at one point of the axes.
  Index getRowElements() const;
  /// The tiled function's copy of a scalar that a body captures.
  Value getScalar(Value captured);

  ImplicitLocOpBuilder &b;
  Parameters &parameters;
  Target target;
  SmallVector<KernelOp> ops;
  /// The sizes of the parallel loops that all ops share.
  Indices axes;
  /// The ops that give the root its image, where a window is fused with the op before it; or null.
  std::unique_ptr<Kernel> producer;
  bool isProducer = false;

private:
  Kernel(const Kernel &consumer, ArrayRef<linalg::GenericOp> generics);
  void addOps(ArrayRef<linalg::GenericOp> generics);
  Index getIndex(OpFoldResult value);
  Indices getIndices(ArrayRef<OpFoldResult> values);
  std::optional<Index> findSize(Value tensor, int64_t axis);
  Indices getSizes(Value tensor);
  View makeView(Value tensor);
  template <typename SliceOp>
  View slice(const View &whole, SliceOp op, ArrayRef<Index> offsets);
  void addOp(linalg::GenericOp generic, ArrayRef<unsigned> axisLoops);
  void addResult(Value result);
  bool canMerge(size_t outer) const;
  void merge(size_t outer);

  func::FuncOp source;
  Block *entry;
  DenseMap<Value, View> views;
  DenseMap<std::pair<Value, int64_t>, Index> knownSizes;
};

} // namespace tensorc
