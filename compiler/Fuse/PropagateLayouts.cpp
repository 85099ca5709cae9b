// Keeps data in the layout that its producer wrote, so that transposes cancel or cost nothing.
//
// A generic reads through a transpose, or a reshape of unit axes, by changing its indexing map.
// An op that merely follows its input's shape takes that input's layout, and the transpose moves
// below it:
//
//   relu(transpose(x))  =>  transpose(relu(x))
//
// One walk in program order thus carries channels-last from one convolution to the next. The
// transposes that remain become generics, which fuse with their producers.

#include "compiler/Fuse/Passes.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace tensorc {
#define GEN_PASS_DEF_PROPAGATELAYOUTSPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;
using linalg::TransposeOp;
using Permutation = SmallVector<int64_t>;

static Value createTranspose(OpBuilder &b, Location loc, Value input, Permutation permutation) {
  if (auto inner = input.getDefiningOp<TransposeOp>()) {
    permutation = applyPermutation(inner.getPermutation(), permutation);
    input = inner.getInput();
  }
  if (isIdentityPermutation(permutation))
    return input;
  Value init = createEmptyLike(b, loc, input, permutation);
  return TransposeOp::create(b, loc, input, init, permutation)->getResult(0);
}

static void replaceByTranspose(RewriterBase &rewriter, Operation *op, Value input,
                               ArrayRef<int64_t> permutation) {
  Value result = createTranspose(rewriter, op->getLoc(), input, Permutation(permutation));
  rewriter.replaceOp(
      op, rewriter.createOrFold<tensor::CastOp>(op->getLoc(), op->getResult(0).getType(), result));
}

/// If `reshape` only adds or removes axes of size 1, the map that reads its source.
static AffineMap readThroughUnitReshape(Operation *reshape, AffineMap map) {
  if (!isa_and_nonnull<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(reshape))
    return {};
  ArrayRef<int64_t> source = cast<ShapedType>(reshape->getOperand(0).getType()).getShape();
  ArrayRef<int64_t> result = cast<ShapedType>(reshape->getResult(0).getType()).getShape();
  auto isWide = [](int64_t size) { return size != 1; };
  if (llvm::filter_to_vector(source, isWide) != llvm::filter_to_vector(result, isWide))
    return {};
  // With dynamic sizes, equal lists can still hide a merge: [?, ?, 1] to [?, 1], say.
  auto expand = dyn_cast<tensor::ExpandShapeOp>(reshape);
  ArrayRef<int64_t> expanded = expand ? result : source;
  for (const ReassociationIndices &group :
       expand ? expand.getReassociationIndices()
              : cast<tensor::CollapseShapeOp>(reshape).getReassociationIndices())
    if (llvm::count_if(group, [&](int64_t axis) { return isWide(expanded[axis]); }) > 1)
      return {};
  SmallVector<AffineExpr> exprs;
  size_t next = 0;
  for (int64_t size : source) {
    while (isWide(size) && !isWide(result[next]))
      ++next;
    exprs.push_back(isWide(size) ? map.getResult(next++)
                                 : getAffineConstantExpr(0, map.getContext()));
  }
  return AffineMap::get(map.getNumDims(), 0, exprs, map.getContext());
}

/// Makes an input read the source of its transposes and unit reshapes. Returns whether there was
/// a transpose among them.
static bool readThroughViews(OpOperand &input) {
  auto op = cast<GenericOp>(input.getOwner());
  for (bool transposed = false;;) {
    AffineMap map = op.getMatchingIndexingMap(&input);
    Operation *view = input.get().getDefiningOp();
    auto transpose = dyn_cast_or_null<TransposeOp>(view);
    // A window is vectorised along the channels, which the transpose is there to put last. So
    // are its filters, unless they are constants, which tiling lays out anew.
    if (transpose && !isWindow(map) &&
        (!isChannelwise(op) || getConstantTensor(transpose.getInput()))) {
      Permutation inverse = invertPermutationVector(transpose.getPermutation());
      map = AffineMap::get(map.getNumDims(), 0, applyPermutation(map.getResults(), inverse),
                           map.getContext());
      transposed = true;
    } else if (map = readThroughUnitReshape(view, map); !map || !canSetMap(input, map)) {
      return transposed;
    }
    setOperand(input, view->getOperand(0), map);
  }
}

/// The order of the axes of `written` that follows the order in which `read` has their loops.
/// Axes that `read` lacks keep their places.
static Permutation getMatchingLayout(AffineMap written, AffineMap read) {
  Permutation moved;
  for (AffineExpr expr : read.getResults())
    if (std::optional<unsigned> axis = written.getResultPosition(expr);
        axis && !llvm::is_contained(moved, *axis))
      moved.push_back(*axis);
  Permutation layout = llvm::to_vector(llvm::seq<int64_t>(written.getNumResults()));
  int64_t *next = moved.begin();
  for (int64_t &axis : layout)
    if (llvm::is_contained(moved, axis))
      axis = *next++;
  return layout;
}

/// Whether `op` interpolates between many elements of `tensor`, whose last axis fills a vector.
/// That repays storing a transpose which puts the axis there.
static bool samplesVectors(GenericOp op, TypedValue<RankedTensorType> tensor) {
  constexpr int64_t leastReads = 4, leastLanes = 8;
  auto reads = [&](tensor::ExtractOp extract) {
    return extract.getTensor() == tensor &&
           extract.getIndices().back().getDefiningOp<linalg::IndexOp>();
  };
  int64_t lanes = tensor.getType().getShape().back();
  int64_t count = llvm::count_if(op.getBody()->getOps<tensor::ExtractOp>(), reads);
  if (!isElementwise(op))
    return count > 0 && (ShapedType::isDynamic(lanes) || lanes >= leastLanes);
  return count >= leastReads && lanes >= leastLanes;
}

/// Makes the gathers in the body read the source of a transpose. Returns the layout of such a
/// source that has the result's rank: a resize, say, keeps it.
static Permutation gatherThroughTransposes(GenericOp op, int64_t rank) {
  Permutation layout;
  for (auto extract : op.getBody()->getOps<tensor::ExtractOp>()) {
    auto transpose = extract.getTensor().getDefiningOp<TransposeOp>();
    if (!transpose || samplesVectors(op, extract.getTensor()))
      continue;
    Permutation inverse = invertPermutationVector(transpose.getPermutation());
    SmallVector<Value> indices = extract.getIndices();
    extract.getTensorMutable().assign(transpose.getInput());
    extract.getIndicesMutable().assign(applyPermutation(indices, inverse));
    if (std::ssize(inverse) == rank)
      layout = inverse;
  }
  return layout;
}

static void propagate(RewriterBase &rewriter, GenericOp op) {
  OpOperand *init = op.getDpsInitOperand(0);
  AffineMap written = op.getMatchingIndexingMap(init);
  Permutation layout = gatherThroughTransposes(op, written.getNumResults());
  // Most inputs decide. A tie leaves the result as the model has it.
  int votes = !layout.empty();
  for (OpOperand *input : op.getDpsInputOperands()) {
    bool transposed = readThroughViews(*input);
    if (!coversLoops(*input) || getConstantTensor(input->get()))
      continue;
    if (transposed && layout.empty())
      layout = getMatchingLayout(written, op.getMatchingIndexingMap(input));
    votes += transposed ? 1 : -1;
  }
  if (votes <= 0 || !isElementwise(op) || op.getNumResults() != 1 || isIdentityPermutation(layout))
    return;
  SmallVector<OpOperand *> uses = llvm::to_vector(llvm::make_pointer_range(op->getUses()));
  setOperand(*init, createEmptyLike(rewriter, op.getLoc(), init->get(), layout),
             AffineMap::get(op.getNumLoops(), 0, applyPermutation(written.getResults(), layout),
                            op.getContext()));
  rewriter.setInsertionPointAfter(op);
  Value restored =
      createTranspose(rewriter, op.getLoc(), op.getResult(0), invertPermutationVector(layout));
  for (OpOperand *use : uses)
    use->set(restored);
}

/// A broadcast has no layout of its own, so its consumers must not count it as a vote against
/// their other inputs. They read its source instead.
static void forwardBroadcast(GenericOp op) {
  if (!isCopy(op) || hasWindow(op) || coversLoops(*op.getDpsInputOperand(0)))
    return;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  AffineMap toSource = maps[0].compose(inverseAndBroadcastProjectedPermutation(maps[1]));
  for (OpOperand &use : llvm::make_early_inc_range(op->getUses()))
    if (auto user = dyn_cast<GenericOp>(use.getOwner()); user && user.isDpsInput(&use))
      if (AffineMap map = toSource.compose(user.getMatchingIndexingMap(&use)); canSetMap(use, map))
        setOperand(use, op.getInputs()[0], map);
}

/// An elementwise op on broadcasts repeats its work along the axes that they all lack. This makes
/// it compute each element once, and returns the broadcast of that; or null.
static GenericOp sinkBroadcast(RewriterBase &rewriter, GenericOp op) {
  AffineMap written = op.getIndexingMapsArray().back();
  if (!isElementwise(op) || op.getNumResults() != 1 || op.getInputs().empty() || isCopy(op) ||
      op.hasIndexSemantics() || !written.isPermutation())
    return nullptr;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  llvm::SmallBitVector unused = getUnusedDimsBitVector(ArrayRef(maps).drop_back());
  SmallVector<int64_t> sizes = op.getStaticLoopRanges(), dropped;
  for (auto [axis, loop] : llvm::enumerate(written.getResults()))
    if (unused[cast<AffineDimExpr>(loop).getPosition()])
      dropped.push_back(int64_t(axis));
  if (llvm::all_of(unused.set_bits(), [&](unsigned loop) { return sizes[loop] == 1; }))
    return nullptr;

  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value init = op.getOutputs()[0];
  SmallVector<OpFoldResult> shape = tensor::getMixedSizes(b, b.getLoc(), init);
  for (int64_t axis : llvm::reverse(dropped))
    shape.erase(shape.begin() + axis);
  AffineMap kept = maps.back() = written.dropResults(dropped);
  Value empty = tensor::EmptyOp::create(b, shape, getElementTypeOrSelf(init));
  auto once = GenericOp::create(
      b, empty.getType(), op.getInputs(), empty, compressUnusedDims(maps),
      SmallVector<utils::IteratorType>(shape.size(), utils::IteratorType::parallel));
  once.getRegion().takeBody(op.getRegion());
  auto broadcast = GenericOp::create(b, init.getType(), once.getResults(), init,
                                     ArrayRef{kept, written}, op.getIteratorTypesArray(),
                                     [](OpBuilder &body, Location loc, ValueRange elements) {
                                       linalg::YieldOp::create(body, loc, elements[0]);
                                     });
  rewriter.replaceOp(op, broadcast);
  return broadcast;
}

static void propagate(RewriterBase &rewriter, tensor::PadOp op) {
  auto transpose = op.getSource().getDefiningOp<TransposeOp>();
  Value value = op.getConstantPaddingValue();
  if (!transpose || !value || !value.getParentRegion()->isProperAncestor(&op.getRegion()) ||
      llvm::any_of(op->getUsers(), [](Operation *user) {
        return isa<GenericOp>(user) && hasWindow(cast<GenericOp>(user));
      }))
    return;
  Permutation inverse = invertPermutationVector(transpose.getPermutation());
  RankedTensorType type = op.getType().clone(applyPermutation(op.getType().getShape(), inverse));
  Value padded = tensor::PadOp::create(rewriter, op.getLoc(), type, transpose.getInput(),
                                       applyPermutation(op.getMixedLowPad(), inverse),
                                       applyPermutation(op.getMixedHighPad(), inverse), value);
  replaceByTranspose(rewriter, op, padded, transpose.getPermutation());
}

static void propagate(RewriterBase &rewriter, tensor::ExtractSliceOp op) {
  auto transpose = op.getSource().getDefiningOp<TransposeOp>();
  if (!transpose)
    return;
  Permutation inverse = invertPermutationVector(transpose.getPermutation());
  llvm::SmallBitVector dropped = op.getDroppedDims();
  Permutation kept = llvm::filter_to_vector(inverse, [&](int64_t axis) { return !dropped[axis]; });
  Permutation permutation;
  for (int64_t axis : llvm::seq<int64_t>(inverse.size()))
    if (!dropped[axis])
      permutation.push_back(llvm::find(kept, axis) - kept.begin());
  SmallVector<int64_t> shape;
  for (int64_t axis : kept)
    shape.push_back(op.getStaticSizes()[axis]);
  Value slice = tensor::ExtractSliceOp::create(rewriter, op.getLoc(), op.getType().clone(shape),
                                               transpose.getInput(),
                                               applyPermutation(op.getMixedOffsets(), inverse),
                                               applyPermutation(op.getMixedSizes(), inverse),
                                               applyPermutation(op.getMixedStrides(), inverse));
  replaceByTranspose(rewriter, op, slice, permutation);
}

static void propagate(RewriterBase &rewriter, tensor::ConcatOp op) {
  auto first = op.getInputs().front().getDefiningOp<TransposeOp>();
  SmallVector<Value> sources;
  for (Value input : op.getInputs()) {
    auto transpose = input.getDefiningOp<TransposeOp>();
    if (!transpose || transpose.getPermutation() != first.getPermutation())
      return;
    sources.push_back(transpose.getInput());
  }
  Value joined =
      tensor::ConcatOp::create(rewriter, op.getLoc(), first.getPermutation()[op.getDim()], sources);
  replaceByTranspose(rewriter, op, joined, first.getPermutation());
}

/// Each axis of the transposed tensor is split where it lies, and the pieces move together.
static void propagate(RewriterBase &rewriter, tensor::ExpandShapeOp op) {
  auto transpose = op.getSrc().getDefiningOp<TransposeOp>();
  if (!transpose || llvm::any_of(op->getUsers(), [](Operation *user) {
        return isa<tensor::PadOp>(user) ||
               (isa<GenericOp>(user) && hasWindow(cast<GenericOp>(user)));
      }))
    return;
  SmallVector<ReassociationIndices> groups = op.getReassociationIndices();
  SmallVector<ReassociationIndices> sourceGroups;
  Permutation layout;
  for (int64_t axis : invertPermutationVector(transpose.getPermutation())) {
    auto positions = llvm::seq<int64_t>(layout.size(), layout.size() + groups[axis].size());
    sourceGroups.emplace_back(positions.begin(), positions.end());
    layout.append(groups[axis]);
  }
  Value expanded = tensor::ExpandShapeOp::create(
      rewriter, op.getLoc(), op.getType().clone(applyPermutation(op.getType().getShape(), layout)),
      transpose.getInput(), sourceGroups, applyPermutation(op.getMixedOutputShape(), layout));
  replaceByTranspose(rewriter, op, expanded, invertPermutationVector(layout));
}

/// Axes that are merged must be neighbours, in the same order, before the transpose too.
static void propagate(RewriterBase &rewriter, tensor::CollapseShapeOp op) {
  auto transpose = op.getSrc().getDefiningOp<TransposeOp>();
  if (!transpose || op.getType().getRank() == 0)
    return;
  SmallVector<ReassociationIndices> groups = op.getReassociationIndices();
  for (ReassociationIndices &group : groups) {
    for (int64_t &axis : group)
      axis = transpose.getPermutation()[axis];
    if (!llvm::equal(group, llvm::seq<int64_t>(group[0], group[0] + std::ssize(group))))
      return;
  }
  Permutation layout = llvm::to_vector(llvm::seq<int64_t>(groups.size()));
  llvm::sort(layout, [&](int64_t a, int64_t b) { return groups[a][0] < groups[b][0]; });
  Value collapsed = tensor::CollapseShapeOp::create(rewriter, op.getLoc(), transpose.getInput(),
                                                    applyPermutation(groups, layout));
  replaceByTranspose(rewriter, op, collapsed, invertPermutationVector(layout));
}

static void propagate(RewriterBase &rewriter, TransposeOp op) {
  replaceByTranspose(rewriter, op, op.getInput(), op.getPermutation());
}

namespace {
struct PropagateLayoutsPass : tensorc::impl::PropagateLayoutsPassBase<PropagateLayoutsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (Operation *op : collect(getOperation())) {
      Blame blame(op->getLoc());
      rewriter.setInsertionPoint(op);
      if (auto generic = dyn_cast<GenericOp>(op)) {
        if (GenericOp broadcast = sinkBroadcast(rewriter, generic))
          op = generic = broadcast;
        rewriter.setInsertionPoint(op);
        forwardBroadcast(generic);
      }
      TypeSwitch<Operation *>(op)
          .Case<GenericOp, TransposeOp, tensor::PadOp, tensor::ExtractSliceOp, tensor::ConcatOp,
                tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
              [&](auto typed) { propagate(rewriter, typed); });
    }
    eraseDeadOps(getOperation());
    for (TransposeOp op : collect<TransposeOp>(getOperation()))
      readThroughViews(*generalize(rewriter, op).getDpsInputOperand(0));
  }
};
} // namespace
