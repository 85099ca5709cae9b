// Leaves slices and pads only where a kernel can take them in, so that every tensor outside the
// kernels is dense:
//
//  - An extract_slice, perhaps expanded or padded, is read by generics alone: it is a view.
//  - An insert_slice takes the result of a generic that nothing else reads: it is written in place.
//  - A pad is read through windows alone: each tile pads what it needs.
//
// Elsewhere a generic that copies is inserted. Concatenations and other pads become insert_slices.

#include "compiler/Fuse/Passes.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "compiler/Support/Refusal.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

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

/// A grouped convolution splits its channels after padding. Padding after the split, which is the
/// same when no padded axis is split, leaves the pad next to the window.
static void padAfterExpanding(RewriterBase &rewriter, tensor::ExpandShapeOp op) {
  auto pad = op.getSrc().getDefiningOp<tensor::PadOp>();
  Value value = pad ? pad.getConstantPaddingValue() : Value();
  if (!value || value.getParentRegion() == &pad.getRegion() ||
      !llvm::all_of(op->getUses(), isWindowRead))
    return;
  SmallVector<OpFoldResult> low, high, sizes = op.getMixedOutputShape();
  SmallVector<int64_t> shape(op.getType().getShape());
  SmallVector<ReassociationIndices> groups = op.getReassociationIndices();
  for (auto [group, before, after] :
       llvm::zip(groups, pad.getMixedLowPad(), pad.getMixedHighPad())) {
    if (group.size() > 1 && !(isZeroInteger(before) && isZeroInteger(after)))
      return;
    low.append(group.size(), before);
    high.append(group.size(), after);
  }
  for (auto [axis, group] : llvm::enumerate(groups))
    if (group.size() == 1) {
      sizes[group[0]] = tensor::getMixedSize(rewriter, op.getLoc(), pad.getSource(), axis);
      shape[group[0]] = pad.getSourceType().getDimSize(axis);
    }
  Value expanded = tensor::ExpandShapeOp::create(rewriter, op.getLoc(), op.getType().clone(shape),
                                                 pad.getSource(), groups, sizes);
  rewriter.replaceOpWithNewOp<tensor::PadOp>(op, op.getType(), expanded, low, high, value);
}

/// Lets `op` start from an earlier concatenation of its first inputs. Where each layer of a network
/// joins all those before it, the number of copies is then linear, not quadratic.
static void reusePrefix(tensor::ConcatOp op) {
  ValueRange inputs = op.getInputs();
  tensor::ConcatOp longest;
  for (Operation *user : inputs.front().getUsers()) {
    auto earlier = dyn_cast<tensor::ConcatOp>(user);
    size_t count = user->getNumOperands();
    if (earlier && earlier->getBlock() == op->getBlock() && earlier->isBeforeInBlock(op) &&
        earlier.getDim() == op.getDim() && count < inputs.size() &&
        count > (longest ? longest->getNumOperands() : 1) &&
        llvm::equal(earlier.getInputs(), inputs.take_front(count)))
      longest = earlier;
  }
  if (longest)
    op->setOperands(0, longest->getNumOperands(), longest.getResult());
}

static LogicalResult exposePad(RewriterBase &rewriter, tensor::PadOp op) {
  Value value = op.getConstantPaddingValue();
  if (!value)
    return refuse(op.getLoc()) << "a pad's value must be the same everywhere";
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
                                               createGenericFill(rewriter, loc, value, empty),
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

/// Whether `view` ends a long chain of views. Each kernel that reads it would repeat them all.
static bool endsLongChain(Operation *view) {
  constexpr int chainLimit = 16;
  for (int length = 0; length < chainLimit; ++length, view = view->getOperand(0).getDefiningOp())
    if (!isa_and_nonnull<tensor::ExtractSliceOp, tensor::ExpandShapeOp, tensor::PadOp>(view))
      return false;
  return true;
}

static void exposeExtract(RewriterBase &rewriter, tensor::ExtractSliceOp op) {
  bool needsCopy = isUpdated(op.getSource()) || endsLongChain(op);
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : op->getUses())
    if (!isSizeQuery(use) && (!isViewRead(use) || (needsCopy && !isCopy(use.getOwner()))))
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

/// A size read from a result would count as a use of it. Nothing else is folded: a slice of an
/// insertion would become a second reader of the copy that was inserted.
static void resolveSizes(func::FuncOp function) {
  RewritePatternSet patterns(function.getContext());
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  SmallVector<Operation *> queries;
  function.walk([&](tensor::DimOp op) { queries.push_back(op); });
  (void)applyOpPatternsGreedily(
      queries, std::move(patterns),
      GreedyRewriteConfig().setStrictness(GreedyRewriteStrictness::ExistingAndNewOps));
}

namespace {
struct ExposeCopiesPass : tensorc::impl::ExposeCopiesPassBase<ExposeCopiesPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (auto op : collect<tensor::ExpandShapeOp>(getOperation())) {
      rewriter.setInsertionPoint(op);
      padAfterExpanding(rewriter, op);
    }
    eraseDeadOps(getOperation());
    llvm::for_each(llvm::reverse(collect<tensor::ConcatOp>(getOperation())), reusePrefix);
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
    resolveSizes(getOperation());
  }
};
} // namespace
