// Gives each read and write in a loop one form: a single slice, without its axes of size 1. ONNX
// indexes an axis at a time, which hides that `y[i][j]` reads just what `y[i, j] = v` writes.
//
//   %row = tensor.extract_slice %y[%i, 0] [1, 8]
//   %flat = tensor.collapse_shape %row             =>    tensor.extract_slice %y[%i, %j] [1, 1]
//   tensor.extract_slice %flat[%j] [1]

#include "compiler/Batch/Simplify.h"
#include "compiler/Batch/Subset.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Raise/Passes.h"
#include "compiler/Shape/DimValues.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tensorc {
#define GEN_PASS_DEF_COMPOSESLICESPASS
#include "compiler/Raise/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

static RankedTensorType dropUnitAxes(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  return tensor.clone(
      llvm::filter_to_vector(tensor.getShape(), [](int64_t size) { return size != 1; }));
}

/// The groups of a reshape between `type` and `dropUnitAxes(type)`.
static SmallVector<ReassociationIndices> groupUnitAxes(RankedTensorType type) {
  llvm::SmallBitVector units;
  for (int64_t size : type.getShape())
    units.push_back(size == 1);
  return groupDroppedAxes(units);
}

/// The slice that `tensor` is, but for axes of size 1.
static tensor::ExtractSliceOp findSlice(Value tensor) {
  while (isa_and_nonnull<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(tensor.getDefiningOp())) {
    Operation *op = tensor.getDefiningOp();
    tensor = op->getOperand(0);

    if (dropUnitAxes(tensor.getType()) != dropUnitAxes(op->getResult(0).getType()))
      return nullptr;
  }
  return tensor.getDefiningOp<tensor::ExtractSliceOp>();
}

/// Restates a read of a slice as one of that slice's source.
static Subset compose(const Subset &read, DimAnalysis &dims, DimValues &values) {
  tensor::ExtractSliceOp slice = findSlice(read.tensor);
  if (!slice)
    return read;
  Subset outer = *Subset::match(slice);
  auto isUnit = [](OpFoldResult size) { return isa<Attribute>(size) && isOneInteger(size); };
  size_t target = 0;
  for (auto [axis, size] : llvm::enumerate(cast<ShapedType>(read.tensor.getType()).getShape())) {
    if (size == 1 && !isUnit(read.sizes[axis]))
      return read;
    if (size == 1)
      continue;
    while (isUnit(outer.sizes[target]))
      ++target;
    Dim stride = dims.get(outer.strides[target]);
    Dim offset = dims.get(outer.offsets[target]) + stride * dims.get(read.offsets[axis]);
    // Kept as a value, since the verifier rejects a constant that a failing check would guard.
    outer.offsets[target] = values.get(offset);
    outer.strides[target] = values.getMixed(stride * dims.get(read.strides[axis]));
    outer.sizes[target++] = read.sizes[axis];
  }
  return outer;
}

static Value emitRead(ImplicitLocOpBuilder &b, const Subset &box, Type type) {
  auto full = dyn_cast<RankedTensorType>(type);
  if (!full)
    return tensor::ExtractOp::create(b, box.tensor,
                                     getValueOrCreateConstantIndexOp(b, b.getLoc(), box.offsets));
  Value part = tensor::ExtractSliceOp::create(b, dropUnitAxes(full), box.tensor, box.offsets,
                                              box.sizes, box.strides);
  if (part.getType() == full)
    return part;
  Sizes shape = getMixedValues(full.getShape(), decomposeMixedValues(box.sizes).second, b);
  return tensor::ExpandShapeOp::create(b, full, part, groupUnitAxes(full), shape);
}

namespace {
struct ComposeSlicesPass : tensorc::impl::ComposeSlicesPassBase<ComposeSlicesPass> {
  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa<scf::SCFDialect>(op->getParentOp()->getDialect()) &&
          op->getParentOfType<LoopLikeOpInterface>() && Subset::match(op))
        ops.push_back(op);
    });
    if (ops.empty())
      return markAllAnalysesPreserved();
    DimAnalysis dims;
    DimValues values(getOperation().front());
    for (Operation *op : ops) {
      Subset subset = *Subset::match(op);
      ImplicitLocOpBuilder b(op->getLoc(), op);
      auto type = dyn_cast<RankedTensorType>(subset.part.getType());
      if (!subset.isWrite())
        subset.part.replaceAllUsesWith(
            emitRead(b, compose(subset, dims, values), subset.part.getType()));
      else if (type && type != dropUnitAxes(type))
        op->setOperand(0, tensor::CollapseShapeOp::create(b, subset.part, groupUnitAxes(type)));
    }
    cleanUp(getOperation());
  }
};
} // namespace
