// A large reduction with few results, such as the mean of each channel of an image, would be a few
// tasks that each walk all of memory. This gives its outer loops partial results, and combines
// those in a second op. The cut follows the shape alone, so no result depends on the thread count.

#include "compiler/Dialect/Attributes.h"
#include "compiler/Fuse/Passes.h"
#include "compiler/Support/Generics.h"
#include "mlir/Analysis/SliceAnalysis.h"

namespace tensorc {
#define GEN_PASS_DEF_SPLITREDUCTIONSPASS
#include "compiler/Fuse/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

/// The op that joins two partial results of floats, or null.
static Operation *findCombiner(GenericOp op) {
  SmallVector<Operation *> combiners;
  if (op.getNumResults() != 1 || !getFillValue(op.getOutputs()[0]) ||
      !matchReduction(op.getRegionOutputArgs(), 0, combiners) || combiners.size() != 1 ||
      !isa<arith::AddFOp, arith::MaximumFOp, arith::MinimumFOp>(combiners[0]))
    return nullptr;
  return combiners[0];
}

/// The reduction loops that are to be parallel, outermost first. None if that does not pay.
static SmallVector<AffineExpr> chooseLoops(GenericOp op) {
  // A task takes a run of columns. One that outgrows the cache gains nothing from being fused.
  constexpr double columnsOfATask = 64, taskMinimum = 8, elementLimit = 1 << 18, partMinimum = 256;
  constexpr double dynamicSizeGuess = 96;
  AffineMap read = op.getIndexingMapsArray().front();
  if (op.getNumDpsInputs() == 0 || !read.isPermutation() || hasWindow(op) || isContraction(op))
    return {};
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray();
  SmallVector<AffineExpr> loops;
  double tasks = 1, elements = 1, part = 1;
  for (unsigned axis : llvm::reverse(llvm::seq(read.getNumResults()))) {
    unsigned loop = read.getDimPosition(axis);
    // A dynamic first axis is often a batch of 1.
    double size = ShapedType::isStatic(sizes[loop]) ? double(sizes[loop])
                  : axis == 0                       ? 1
                                                    : dynamicSizeGuess;
    if (linalg::isParallelIterator(kinds[loop])) {
      double columns = elements == 1 ? std::min(size, columnsOfATask) : 1;
      tasks *= size / std::max(columns, 1.0);
      size = columns;
    } else if (part >= partMinimum && sizes[loop] != 1) {
      loops.insert(loops.begin(), read.getResult(axis));
    }
    elements *= size;
    if (loops.empty())
      part = elements;
  }
  return tasks < taskMinimum && elements >= elementLimit ? loops : SmallVector<AffineExpr>();
}

static void split(RewriterBase &rewriter, GenericOp op, Operation *combiner,
                  ArrayRef<AffineExpr> loops) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value init = op.getOutputs()[0];
  AffineMap written = op.getIndexingMapsArray().back(), read = op.getIndexingMapsArray().front();
  // The partial results have their axes in the order of the input's.
  auto axes = llvm::filter_to_vector(read.getResults(), [&](AffineExpr loop) {
    return llvm::is_contained(loops, loop) || llvm::is_contained(written.getResults(), loop);
  });
  auto shape = llvm::map_to_vector(axes, [&](AffineExpr loop) {
    return tensor::getMixedSize(b, b.getLoc(), op.getInputs()[0], *read.getResultPosition(loop));
  });
  AffineMap partial = AffineMap::get(op.getNumLoops(), 0, axes, b.getContext());
  Value neutral = arith::ConstantOp::create(b, *arith::getNeutralElement(combiner));
  Value start = createGenericFill(b, b.getLoc(), neutral,
                                  tensor::EmptyOp::create(b, shape, neutral.getType()));

  SmallVector<utils::IteratorType> kinds = op.getIteratorTypesArray(), lastKinds;
  for (unsigned loop : llvm::seq(op.getNumLoops()))
    if (partial.isFunctionOfDim(loop))
      lastKinds.push_back(std::exchange(kinds[loop], utils::IteratorType::parallel));
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.back() = partial;
  auto first = GenericOp::create(b, start.getType(), op.getInputs(), start, maps, kinds);
  first.getRegion().takeBody(op.getRegion());
  auto last = GenericOp::create(b, init.getType(), first.getResults(), init,
                                compressUnusedDims({partial, written}), lastKinds,
                                [&](OpBuilder &body, Location loc, ValueRange elements) {
                                  Operation *joined = body.clone(*combiner);
                                  joined->setOperands({elements[1], elements[0]});
                                  linalg::YieldOp::create(body, loc, joined->getResults());
                                });
  rewriter.replaceOp(op, last);
}

namespace {
struct SplitReductionsPass : tensorc::impl::SplitReductionsPassBase<SplitReductionsPass> {
  void runOnOperation() override {
    if (readTarget(getOperation()).strictMath)
      return;
    IRRewriter rewriter(&getContext());
    for (GenericOp op : collect<GenericOp>(getOperation()))
      if (Operation *combiner = findCombiner(op))
        if (SmallVector<AffineExpr> loops = chooseLoops(op); !loops.empty())
          split(rewriter, op, combiner, loops);
  }
};
} // namespace
