#include "compiler/Support/Structure.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace tensorc;
using linalg::GenericOp;

bool tensorc::isWindow(AffineMap map) {
  return llvm::any_of(map.getResults(), llvm::IsaPred<AffineBinaryOpExpr>);
}

bool tensorc::hasWindow(GenericOp op) { return llvm::any_of(op.getIndexingMapsArray(), isWindow); }

bool tensorc::coversLoops(OpOperand &operand) {
  auto op = cast<linalg::LinalgOp>(operand.getOwner());
  AffineMap map = op.getMatchingIndexingMap(&operand);
  for (auto [loop, size] : llvm::enumerate(op.getStaticLoopRanges()))
    if (size != 1 && !map.isFunctionOfDim(loop))
      return false;
  return true;
}

Value tensorc::getFillValue(Value tensor) {
  auto op = tensor.getDefiningOp<GenericOp>();
  if (!op || op.getNumResults() != 1 || op.getNumDpsInputs() != 0 || !isElementwise(op))
    return {};
  Value yielded = op.getBody()->getTerminator()->getOperand(0);
  return op.getRegion().isAncestor(yielded.getParentRegion()) ? Value() : yielded;
}

static Value skipUnaryOps(Value value, Block *body) {
  while (Operation *op = value.getDefiningOp()) {
    if (op->getBlock() != body || op->getNumOperands() != 1 ||
        !op->hasTrait<OpTrait::Elementwise>())
      break;
    value = op->getOperand(0);
  }
  return value;
}

Value tensorc::getContractionFactor(GenericOp op, unsigned input) {
  if (op.getNumDpsInputs() != 2 || op.getNumDpsInits() != 1 || isElementwise(op))
    return {};
  Block *body = op.getBody();
  Operation *sum = body->getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_nonnull<arith::AddFOp, arith::AddIOp>(sum))
    return {};
  unsigned productSide = sum->getOperand(0) == body->getArgument(2);
  Operation *product = sum->getOperand(productSide).getDefiningOp();
  if (sum->getOperand(1 - productSide) != body->getArgument(2) ||
      !isa_and_nonnull<arith::MulFOp, arith::MulIOp>(product))
    return {};
  for (Value factor : product->getOperands())
    if (skipUnaryOps(factor, body) == body->getArgument(input))
      return factor;
  return {};
}

SmallVector<unsigned> tensorc::getFreeLoops(GenericOp op, unsigned input) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  SmallVector<unsigned> loops;
  for (AffineExpr expr : maps[2].getResults())
    if (auto dim = dyn_cast<AffineDimExpr>(expr))
      if (unsigned loop = dim.getPosition(); sizes[loop] != 1 &&
                                             maps[input].isFunctionOfDim(loop) &&
                                             !maps[1 - input].isFunctionOfDim(loop))
        loops.push_back(loop);
  return loops;
}

bool tensorc::isContraction(GenericOp op) {
  return getContractionFactor(op, 0) && getContractionFactor(op, 1) &&
         !(getFreeLoops(op, 0).empty() && getFreeLoops(op, 1).empty());
}

/// Whether every result has an axis of its own for the loop, so that tiles write disjoint parts.
static bool indexesAllResults(GenericOp op, AffineExpr loop) {
  return isa<AffineDimExpr>(loop) && llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
           return llvm::count(op.getMatchingIndexingMap(&init).getResults(), loop) == 1;
         });
}

OpGroup::OpGroup(GenericOp root) : ops{root}, loops(1) {
  SmallVector<int64_t> sizes = root.getStaticLoopRanges();
  for (AffineExpr expr : root.getIndexingMapMatchingResult(root->getResult(0)).getResults())
    if (indexesAllResults(root, expr) && sizes[cast<AffineDimExpr>(expr).getPosition()] != 1)
      loops[0].push_back(cast<AffineDimExpr>(expr).getPosition());
}

bool OpGroup::contains(Operation *op) const {
  return llvm::any_of(ops, [&](GenericOp member) { return member == op; });
}

void OpGroup::add(GenericOp consumer) {
  SmallVector<unsigned> shared;
  for (size_t axis = 0; axis < getAxisCount();) {
    SetVector<AffineExpr> readers;
    for (auto [producer, producerLoops] : llvm::zip(ops, loops))
      for (OpOperand *input : consumer.getDpsInputOperands())
        if (input->get().getDefiningOp() == producer) {
          AffineMap written = producer.getIndexingMapMatchingResult(cast<OpResult>(input->get()));
          AffineExpr loop = getAffineDimExpr(producerLoops[axis], consumer.getContext());
          readers.insert(
              consumer.getMatchingIndexingMap(input).getResult(*written.getResultPosition(loop)));
        }
    if (readers.size() == 1 && indexesAllResults(consumer, readers[0]) &&
        !llvm::is_contained(shared, cast<AffineDimExpr>(readers[0]).getPosition())) {
      shared.push_back(cast<AffineDimExpr>(readers[0]).getPosition());
      ++axis;
      continue;
    }
    for (SmallVector<unsigned> &axes : loops)
      axes.erase(axes.begin() + axis);
  }
  ops.push_back(consumer);
  loops.push_back(shared);
}
