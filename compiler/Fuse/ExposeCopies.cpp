// Leaves slices and pads only where a kernel can take them in, so that every tensor outside the
// kernels is dense:
//
//  - An extract_slice, perhaps expanded or padded, is read by generics alone: it is a view.
//  - An insert_slice takes the result of a generic that nothing else reads: it is written in place.
//  - A pad is read through windows alone: each tile pads what it needs.
//
// Elsewhere a generic that copies is inserted. Concatenations and other pads become insert_slices.

#include "compiler/Fuse/Generics.h"
#include "compiler/Fuse/Passes.h"

namespace tensorc {
#define GEN_PASS_DEF_EXPOSECOPIESPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

static bool isWindowRead(OpOperand &use) {
  auto user = dyn_cast<GenericOp>(use.getOwner());
  return user && user.isDpsInput(&use) && isWindow(user.getMatchingIndexingMap(&use));
}

static bool isSizeQuery(OpOperand &use) { return isa<tensor::DimOp>(use.getOwner()); }

static LogicalResult exposePad(RewriterBase &rewriter, tensor::PadOp op) {
  Value value = op.getConstantPaddingValue();
  if (!value)
    return op.emitError("a pad's value must be the same everywhere");
  if (value.getParentRegion() == &op.getRegion())
    value.getDefiningOp()->moveBefore(op);
  if (llvm::all_of(op->getUses(),
                   [](OpOperand &use) { return isWindowRead(use) || isSizeQuery(use); }))
    return success();
  Location loc = op.getLoc();
  ReifiedRankedShapedTypeDims shapes;
  (void)reifyResultShapes(rewriter, op, shapes);
  Value empty = tensor::EmptyOp::create(rewriter, loc, shapes[0], value.getType());
  SmallVector<OpFoldResult> steps(op.getType().getRank(), rewriter.getIndexAttr(1));
  SmallVector<OpFoldResult> sizes;
  for (auto [axis, size] : llvm::enumerate(op.getSourceType().getShape()))
    sizes.push_back(ShapedType::isStatic(size)
                        ? OpFoldResult(rewriter.getIndexAttr(size))
                        : tensor::DimOp::create(rewriter, loc, op.getSource(), axis).getResult());
  Value padded = tensor::InsertSliceOp::create(rewriter, loc, op.getSource(),
                                               createFill(rewriter, loc, value, empty),
                                               op.getMixedLowPad(), sizes, steps);
  rewriter.replaceOp(op, rewriter.createOrFold<tensor::CastOp>(loc, op.getType(), padded));
  return success();
}

static bool isViewRead(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto generic = dyn_cast<GenericOp>(user))
    return generic.isDpsInput(&use);
  if (isa<tensor::ExpandShapeOp>(user))
    return llvm::all_of(user->getUses(), isViewRead);
  return isa<tensor::ExtractSliceOp, tensor::PadOp, tensor::DimOp>(user);
}

static void exposeExtract(RewriterBase &rewriter, tensor::ExtractSliceOp op) {
  bool updated = isUpdated(op.getSource());
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : op->getUses())
    if (!isSizeQuery(use) && (!isViewRead(use) || (updated && !isCopy(use.getOwner()))))
      uses.push_back(&use);
  if (uses.empty())
    return;
  rewriter.setInsertionPointAfter(op);
  Value copy = createCopy(rewriter, op.getLoc(), op);
  for (OpOperand *use : uses)
    use->set(copy);
}

static void exposeInsert(RewriterBase &rewriter, tensor::InsertSliceOp op) {
  auto producer = op.getSource().getDefiningOp<GenericOp>();
  if (producer && producer->getBlock() == op->getBlock() && producer.getNumResults() == 1 &&
      llvm::count_if(producer->getUses(), std::not_fn(isSizeQuery)) == 1 &&
      !readsUpdatedTensor(producer))
    return;
  rewriter.setInsertionPoint(op);
  op.getSourceMutable().assign(createCopy(rewriter, op.getLoc(), op.getSource()));
}

namespace {
struct ExposeCopiesPass : tensorc::impl::ExposeCopiesPassBase<ExposeCopiesPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (Operation *op : collect(getOperation())) {
      rewriter.setInsertionPoint(op);
      if (auto concat = dyn_cast<tensor::ConcatOp>(op))
        rewriter.replaceOp(op, *concat.decomposeOperation(rewriter));
      else if (auto pad = dyn_cast<tensor::PadOp>(op); pad && failed(exposePad(rewriter, pad)))
        return signalPassFailure();
    }
    for (auto op : collect<tensor::InsertSliceOp>(getOperation()))
      exposeInsert(rewriter, op);
    for (auto op : collect<tensor::ExtractSliceOp>(getOperation()))
      exposeExtract(rewriter, op);
  }
};
} // namespace
