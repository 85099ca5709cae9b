// Hand-written MLIR has more ways to say a thing than the importers use. The common ones become
// linalg ops and reshapes here, and any other op on tensors or buffers is refused by name.

#include "compiler/Dialect/Ops.h"
#include "compiler/Expand/Passes.h"
#include "compiler/Support/Structure.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace tensorc {
#define GEN_PASS_DEF_NORMALIZEINPUTPASS
#include "compiler/Expand/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

static LogicalResult expandSplat(tensor::SplatOp op, PatternRewriter &rewriter) {
  Value empty = tensor::EmptyOp::create(rewriter, op.getLoc(), op.getType(), op.getDynamicSizes());
  rewriter.replaceOpWithNewOp<linalg::FillOp>(op, op.getInput(), empty);
  return success();
}

static LogicalResult expandGenerate(tensor::GenerateOp op, PatternRewriter &rewriter) {
  int64_t rank = op.getType().getRank();
  Value empty =
      tensor::EmptyOp::create(rewriter, op.getLoc(), op.getType(), op.getDynamicExtents());
  auto body = [&](OpBuilder &b, Location loc, ValueRange) {
    Block &source = op.getBody().front();
    IRMapping values;
    for (BlockArgument index : source.getArguments())
      values.map(index, linalg::IndexOp::create(b, loc, index.getArgNumber()));
    for (Operation &nested : source.without_terminator())
      b.clone(nested, values);
    linalg::YieldOp::create(b, loc, values.lookupOrDefault(source.getTerminator()->getOperand(0)));
  };
  rewriter.replaceOpWithNewOp<linalg::GenericOp>(
      op, op.getType(), ValueRange(), empty, rewriter.getMultiDimIdentityMap(rank),
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel), body);
  return success();
}

/// Goes through one axis, with a check that the numbers of elements agree.
static LogicalResult expandReshape(tensor::ReshapeOp op, PatternRewriter &rewriter) {
  auto from = dyn_cast<RankedTensorType>(op.getSource().getType());
  auto to = dyn_cast<RankedTensorType>(op.getType());
  if (!from || !to || from.getRank() == 0 || to.getRank() == 0)
    return failure();
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto getAllAxes = [](ShapedType type) {
    return SmallVector<ReassociationIndices>{llvm::to_vector<2>(llvm::seq(type.getRank()))};
  };
  Value flat = b.createOrFold<tensor::CollapseShapeOp>(op.getSource(), getAllAxes(from));
  SmallVector<OpFoldResult> sizes;
  Value zero = arith::ConstantIndexOp::create(b, 0), count = arith::ConstantIndexOp::create(b, 1);
  for (auto [axis, size] : llvm::enumerate(to.getShape())) {
    Value value =
        arith::ConstantIndexOp::create(b, ShapedType::isStatic(size) ? size : int64_t(axis));
    if (ShapedType::isDynamic(size)) {
      value = tensor::ExtractOp::create(b, op.getShape(), value);
      value = arith::MaxSIOp::create(
          b, getValueOrCreateCastToIndexLike(b, op.getLoc(), b.getIndexType(), value), zero);
    }
    sizes.push_back(ShapedType::isStatic(size) ? OpFoldResult(b.getIndexAttr(size)) : value);
    count = b.createOrFold<arith::MulIOp>(count, value);
  }
  Value given = b.createOrFold<tensor::DimOp>(flat, zero);
  CheckOp::create(b, Fault::Shape,
                  b.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, given, count),
                  "cannot reshape {0} elements to {1}", ValueRange{given, count});
  flat = b.createOrFold<tensor::CastOp>(
      to.clone({to.hasStaticShape() ? to.getNumElements() : ShapedType::kDynamic}), flat);
  rewriter.replaceOp(op, b.createOrFold<tensor::ExpandShapeOp>(to, flat, getAllAxes(to), sizes));
  return success();
}

/// linalg lets the input of a window be larger than the window reads. A window of one tap is later
/// taken for a plain loop over its input, so that input is cut to what is read.
static void cropPointwiseWindows(linalg::LinalgOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  for (OpOperand *input : op.getDpsInputOperands()) {
    AffineMap map = op.getMatchingIndexingMap(input), plain = dropUnitReductions(op, map);
    if (!isWindow(map) || plain == map || !isa<RankedTensorType>(input->get().getType()))
      continue;
    SmallVector<Range> loops = op.createLoopRanges(b, op.getLoc());
    SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, op.getLoc(), input->get());
    for (auto [size, before, after] : llvm::zip(sizes, map.getResults(), plain.getResults()))
      if (auto loop = dyn_cast<AffineDimExpr>(after); loop && before != after)
        size = loops[loop.getPosition()].size;
    input->set(b.createOrFold<tensor::ExtractSliceOp>(
        input->get(), SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(0)), sizes,
        SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(1))));
  }
}

static bool isSupported(Operation *op) {
  auto isShaped = llvm::IsaPred<ShapedType>;
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  if (llvm::none_of(types, isShaped))
    return !isa<scf::ForallOp, scf::ParallelOp>(op);
  return llvm::all_of(llvm::make_filter_range(types, isShaped), llvm::IsaPred<RankedTensorType>) &&
         (isa<TensorcDialect>(op->getDialect()) || op->hasTrait<OpTrait::ReturnLike>() ||
          isa<linalg::LinalgOp, linalg::SoftmaxOp, arith::ConstantOp, arith::SelectOp, scf::ForOp,
              scf::IfOp, scf::WhileOp, scf::ConditionOp, tensor::CastOp, tensor::CollapseShapeOp,
              tensor::ConcatOp, tensor::DimOp, tensor::EmptyOp, tensor::ExpandShapeOp,
              tensor::ExtractOp, tensor::ExtractSliceOp, tensor::FromElementsOp, tensor::InsertOp,
              tensor::InsertSliceOp, tensor::PadOp>(op));
}

namespace {
struct NormalizeInputPass : tensorc::impl::NormalizeInputPassBase<NormalizeInputPass> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    linalg::populateElementwiseToLinalgConversionPatterns(patterns);
    patterns.add(expandSplat).add(expandGenerate).add(expandReshape);
    walkAndApplyPatterns(getOperation(), std::move(patterns));
    getOperation()->walk(cropPointwiseWindows);
    getOperation()->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isSupported(op))
        return WalkResult::advance();
      op->emitError() << "the op '" << op->getName() << "' is not supported on these types";
      signalPassFailure();
      return WalkResult::skip();
    });
  }
};
} // namespace
