#include "compiler/Batch/Simplify.h"

#include "compiler/Batch/Subset.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Shape/DimValues.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace tensorc;

static bool isSize(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (auto slice = dyn_cast<OffsetSizeAndStrideOpInterface>(op)) {
    unsigned first = slice.getOffsetSizeAndStrideStartOperandIndex() + slice.getOffsets().size();
    return operand.getOperandNumber() - first < slice.getSizes().size();
  }
  return isa<tensor::EmptyOp, tensor::ExpandShapeOp, tensor::PadOp, StretchOp>(op);
}

static bool isResolvable(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (isa<CheckOp>(op))
    return operand.getOperandNumber() == 0;
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return operand.getOperandNumber() < loop.getNumControlOperands();
  return operand.get().getType().isIndex() && (isSize(operand) || Subset::match(op));
}

void tensorc::resolveIndices(Operation *root, DimSimplifier simplifier) {
  auto function =
      isa<func::FuncOp>(root) ? cast<func::FuncOp>(root) : root->getParentOfType<func::FuncOp>();
  DimAnalysis dims;
  DimValues values(function.front());
  // All is decided first, so that the analysis never meets the new values.
  SmallVector<std::pair<OpOperand *, Dim>> changes;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto dim = dyn_cast<tensor::DimOp>(op))
      for (OpOperand &use : dim->getUses())
        if (!isResolvable(use))
          changes.emplace_back(&use, dims.get(dim.getResult()));
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isResolvable(operand))
        continue;
      Dim dim = dims.get(operand.get());
      Dim simpler = simplifier ? simplifier(dim, op, dims) : dim;
      // A condition may test data that overflows, which Dims assume away. It is left if it can be.
      if (isa<CheckOp>(op) && simpler == dim && dim.dependsOnData())
        continue;
      // The value may come to be used where the simpler form does not hold.
      changes.emplace_back(&operand, simpler != dim && isSize(operand) ? max(simpler, 0) : simpler);
    }
    return isa<linalg::LinalgOp, tensor::PadOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  for (auto &[operand, dim] : changes)
    operand->set(values.get(dim, operand->get().getType()));
}

template <typename... Ops>
static void addCanonicalizations(RewritePatternSet &patterns) {
  (Ops::getCanonicalizationPatterns(patterns, patterns.getContext()), ...);
}

void tensorc::cleanUp(func::FuncOp function) {
  // Not the whole canonicalizer. It makes ops that later stages do not take, such as a select
  // between tensors, and gives a carried tensor the static type of its initial value even if it
  // grows.
  MLIRContext *context = function.getContext();
  RewritePatternSet patterns(context);
  addCanonicalizations<CheckOp, tensor::CastOp, tensor::EmptyOp, tensor::ExtractSliceOp,
                       tensor::InsertSliceOp, linalg::TransposeOp>(patterns);
  for (StringRef name : {scf::ForOp::getOperationName(), scf::WhileOp::getOperationName()})
    populateRegionBranchOpInterfaceCanonicalizationPatterns(patterns, name);
  context->getLoadedDialect<linalg::LinalgDialect>()->getCanonicalizationPatterns(patterns);
  context->getLoadedDialect<tensor::TensorDialect>()->getCanonicalizationPatterns(patterns);

  // First, so that a loop that yields a copy of its initial value is seen to yield that value.
  IRRewriter rewriter(context);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  (void)applyPatternsGreedily(function, std::move(patterns), config);
}
