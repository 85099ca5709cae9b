#include "compiler/Support/Structure.h"

#include "compiler/Support/Constants.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace tensorc;
using linalg::GenericOp;

bool tensorc::isLinear(AffineExpr expr) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return !isa<AffineSymbolExpr>(expr);
  if (expr.getKind() == AffineExprKind::Mul)
    return isa<AffineConstantExpr>(binary.getRHS()) && isLinear(binary.getLHS());
  return expr.getKind() == AffineExprKind::Add && isLinear(binary.getLHS()) &&
         isLinear(binary.getRHS());
}

bool tensorc::isWindow(AffineMap map) {
  return llvm::any_of(map.getResults(), llvm::IsaPred<AffineBinaryOpExpr>);
}

bool tensorc::hasWindow(GenericOp op) { return llvm::any_of(op.getIndexingMapsArray(), isWindow); }

AffineMap tensorc::dropUnitReductions(linalg::LinalgOp op, AffineMap map) {
  SmallVector<AffineExpr> loops;
  for (auto [loop, size, kind] :
       llvm::enumerate(op.getStaticLoopRanges(), op.getIteratorTypesArray()))
    loops.push_back(size == 1 && linalg::isReductionIterator(kind)
                        ? getAffineConstantExpr(0, op.getContext())
                        : getAffineDimExpr(loop, op.getContext()));
  return map.replaceDimsAndSymbols(loops, {}, map.getNumDims(), 0);
}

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

/// The body's arguments that `value` is computed from, as a bit set. Anything that depends on the
/// position, or on memory, has every bit set.
static uint64_t getSources(Value value, Block *body, DenseMap<Value, uint64_t> &known) {
  if (value.getParentBlock() != body)
    return 0;
  if (auto argument = dyn_cast<BlockArgument>(value))
    return uint64_t(1) << std::min(argument.getArgNumber(), 63U);
  if (auto found = known.find(value); found != known.end())
    return found->second;
  Operation *op = value.getDefiningOp();
  uint64_t sources = op->hasTrait<OpTrait::Elementwise>() ? 0 : UINT64_MAX;
  for (Value operand : op->getOperands())
    sources |= getSources(operand, body, known);
  return known[value] = sources;
}

Value tensorc::getContractionFactor(GenericOp op, unsigned input) {
  int64_t inputs = op.getNumDpsInputs();
  if (inputs < 2 || inputs > 32 || op.getNumDpsInits() != 1 || isElementwise(op))
    return {};
  Block *body = op.getBody();
  Operation *sum = body->getTerminator()->getOperand(0).getDefiningOp();
  if (!isa_and_nonnull<arith::AddFOp, arith::AddIOp>(sum))
    return {};
  unsigned productSide = sum->getOperand(0) == body->getArguments().back();
  Operation *product = sum->getOperand(productSide).getDefiningOp();
  if (sum->getOperand(1 - productSide) != body->getArguments().back() ||
      !isa_and_nonnull<arith::MulFOp, arith::MulIOp>(product))
    return {};
  DenseMap<Value, uint64_t> known;
  for (Value factor : product->getOperands())
    if (getSources(factor, body, known) == (input == 0 ? 1 : (uint64_t(1) << inputs) - 2))
      return factor;
  return {};
}

bool tensorc::mayFuseProduct(GenericOp op) {
  auto sum = op.getBody()->getTerminator()->getOperand(0).getDefiningOp<arith::AddFOp>();
  return sum && bitEnumContainsAll(sum.getFastmath(), arith::FastMathFlags::contract);
}

SmallVector<unsigned> tensorc::getFreeLoops(GenericOp op, unsigned input) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  SmallVector<unsigned> loops;
  for (AffineExpr expr : maps.back().getResults())
    if (auto dim = dyn_cast<AffineDimExpr>(expr))
      if (unsigned loop = dim.getPosition(); sizes[loop] != 1 &&
                                             maps[input].isFunctionOfDim(loop) &&
                                             !maps[1 - input].isFunctionOfDim(loop))
        loops.push_back(loop);
  return loops;
}

bool tensorc::isContraction(GenericOp op) {
  if (!getContractionFactor(op, 0) || !getContractionFactor(op, 1))
    return false;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (AffineMap parameter : ArrayRef(maps).slice(2, op.getNumDpsInputs() - 2))
    for (unsigned loop : llvm::seq(op.getNumLoops()))
      if (parameter.isFunctionOfDim(loop) && !maps[1].isFunctionOfDim(loop))
        return false;
  return !getFreeLoops(op, 0).empty() || !getFreeLoops(op, 1).empty();
}

/// Whether every use is as the right operand of a matrix product, after elementwise ops and views.
static bool feedsOnlyMatmuls(Value weights) {
  SetVector<Value> forms;
  forms.insert(weights);
  auto isAccepted = [&](OpOperand &use) {
    Operation *user = use.getOwner();
    auto structured = dyn_cast<linalg::LinalgOp>(user);
    if (structured && structured.getNumReductionLoops() != 0)
      return use.getOperandNumber() == 1 && structured.getNumDpsInputs() == 2 &&
             llvm::none_of(structured.getIndexingMapsArray(), isWindow);
    if (!(structured || isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(user)) ||
        user->getNumResults() != 1 ||
        !cast<ShapedType>(user->getResult(0).getType()).hasStaticShape())
      return false;
    forms.insert(user->getResult(0));
    return true;
  };
  for (size_t next = 0; next < forms.size(); ++next)
    if (!llvm::all_of(forms[next].getUses(), isAccepted))
      return false;
  return true;
}

bool tensorc::expandsWeights(Operation *op) {
  // Smaller weights stay in cache, where their size costs less than expanding them would.
  constexpr int64_t elementMinimum = 1 << 14;
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured || structured.getNumReductionLoops() != 0 || op->getNumResults() != 1 ||
      structured.hasIndexSemantics())
    return false;
  auto type = cast<ShapedType>(op->getResult(0).getType());
  return type.getElementType().isF32() && type.getNumElements() >= elementMinimum &&
         llvm::any_of(structured.getDpsInputOperands(),
                      [](OpOperand *input) {
                        return getElementBytes(getElementTypeOrSelf(input->get())) < 4 &&
                               coversLoops(*input);
                      }) &&
         feedsOnlyMatmuls(op->getResult(0));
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
