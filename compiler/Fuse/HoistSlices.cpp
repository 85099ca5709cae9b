// Computes only the part of a product that is read:
//
//   extract_slice(matmul(x, w) + bias)  =>  matmul(extract_slice(x), w) + bias
//
// This gives a decoder the logits of its last position for the price of one position. Legal when
// each axis that is cut is a parallel loop that indexes whole axes alone. It pays when nothing else
// reads the product, and the slice is not in a loop of its own, whose trips may read all of it.

#include "compiler/Fuse/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"

namespace tensorc {
#define GEN_PASS_DEF_HOISTSLICESPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::LinalgOp;

namespace {
/// A run of positions along one axis.
struct Run {
  OpFoldResult offset, size;
};
/// For each axis, the run that is kept of it, or none for all of it.
using Box = SmallVector<std::optional<Run>>;
} // namespace

/// The op that computes `tensor` for one reader, and could compute any box of it; or null.
static LinalgOp findCuttable(Value tensor, Block *block) {
  auto op = tensor.getDefiningOp<LinalgOp>();
  if (!op || op->getBlock() != block || op->getNumResults() != 1 || op.hasIndexSemantics() ||
      !(tensor.hasOneUse() || isa<linalg::FillOp, linalg::BroadcastOp>(op)))
    return nullptr;
  auto isProjection = [](AffineMap map) { return map.isProjectedPermutation(); };
  return llvm::all_of(op.getIndexingMapsArray(), isProjection) ? op : nullptr;
}

static bool reachesProduct(Value tensor, Block *block, int depth = 8) {
  LinalgOp op = depth == 0 ? nullptr : findCuttable(tensor, block);
  if (!op || op.getNumReductionLoops() != 0)
    return op && op.getNumDpsInputs() == 2;
  return llvm::any_of(op.getDpsInputs(),
                      [&](Value input) { return reachesProduct(input, block, depth - 1); });
}

/// `depth` limits how many ops up the cut goes.
static Value cut(ImplicitLocOpBuilder &b, Value tensor, const Box &box, int depth = 16) {
  if (llvm::none_of(box, [](const std::optional<Run> &run) { return run.has_value(); }))
    return tensor;
  if (LinalgOp op = depth == 0 ? nullptr : findCuttable(tensor, b.getBlock())) {
    Box loops(op.getNumLoops());
    for (auto [axis, run] : llvm::enumerate(box))
      loops[op.getIndexingMapsArray().back().getDimPosition(axis)] = run;
    SmallVector<Value> operands;
    for (OpOperand &operand : op->getOpOperands()) {
      Box own;
      for (AffineExpr loop : op.getMatchingIndexingMap(&operand).getResults())
        own.push_back(loops[cast<AffineDimExpr>(loop).getPosition()]);
      operands.push_back(cut(b, operand.get(), own, depth - 1));
    }
    return clone(b, op, operands.back().getType(), operands)->getResult(0);
  }
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<OpFoldResult> offsets, sizes;
  for (auto [axis, run] : llvm::enumerate(box)) {
    offsets.push_back(run ? run->offset : b.getIndexAttr(0));
    sizes.push_back(run ? run->size : tensor::getMixedSize(b, b.getLoc(), tensor, axis));
  }
  if (tensor.getDefiningOp<tensor::EmptyOp>())
    return tensor::EmptyOp::create(b, sizes, type.getElementType());
  return tensor::ExtractSliceOp::create(b, tensor, offsets, sizes,
                                        SmallVector<OpFoldResult>(box.size(), b.getIndexAttr(1)));
}

static void hoist(RewriterBase &rewriter, tensor::ExtractSliceOp slice) {
  Box box;
  for (auto [offset, size, extent] :
       llvm::zip(slice.getMixedOffsets(), slice.getMixedSizes(), slice.getSourceType().getShape()))
    box.push_back(isConstantIntValue(size, extent) ? std::nullopt
                                                   : std::optional(Run{offset, size}));
  ImplicitLocOpBuilder b(slice.getLoc(), slice);
  Value part = cut(b, slice.getSource(), box);
  // The slice may drop axes of size 1.
  if (cast<ShapedType>(part.getType()).getRank() != slice.getType().getRank())
    part = tensor::ExtractSliceOp::create(b, slice.getType(), part,
                                          SmallVector<OpFoldResult>(box.size(), b.getIndexAttr(0)),
                                          slice.getMixedSizes(), slice.getMixedStrides());
  rewriter.replaceOp(slice, b.createOrFold<tensor::CastOp>(slice.getType(), part));
}

namespace {
struct HoistSlicesPass : tensorc::impl::HoistSlicesPassBase<HoistSlicesPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (auto slice : collect<tensor::ExtractSliceOp>(getOperation())) {
      Blame blame(slice.getLoc());
      if (slice.hasUnitStride() && reachesProduct(slice.getSource(), slice->getBlock()))
        hoist(rewriter, slice);
    }
    eraseDeadOps(getOperation());
  }
};
} // namespace
