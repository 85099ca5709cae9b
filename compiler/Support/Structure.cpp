#include "compiler/Support/Structure.h"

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

int64_t tensorc::getStaticTrips(GenericOp op, ArrayRef<unsigned> loops) {
  constexpr uint64_t huge = uint64_t(1) << 48;
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  uint64_t trips = 1;
  for (unsigned loop : loops)
    trips = llvm::SaturatingMultiply<uint64_t>(trips, sizes[loop]);
  return int64_t(std::min(trips, huge));
}

SmallVector<unsigned> tensorc::getSourceInputs(GenericOp op, Value scalar) {
  SetVector<Value> reached;
  reached.insert(scalar);
  for (size_t next = 0; next < reached.size(); ++next)
    if (Operation *step = reached[next].getDefiningOp(); step && step->getBlock() == op.getBody())
      reached.insert_range(step->getOperands());
  return llvm::filter_to_vector(llvm::seq<unsigned>(op.getNumDpsInputs()), [&](unsigned input) {
    return reached.contains(op.getBody()->getArgument(input));
  });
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
  for (unsigned side : {0, 1}) {
    uint64_t own = getSources(product->getOperand(side), body, known);
    uint64_t other = getSources(product->getOperand(1 - side), body, known);
    // The two factors share the inputs out, and each has one of the first two.
    if ((own & 3) == 1U << input && (own ^ other) == (uint64_t(1) << inputs) - 1 &&
        (own & other) == 0)
      return product->getOperand(side);
  }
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
  for (unsigned input = 0; input < 2 && op.getNumDpsInputs() > 2; ++input)
    for (unsigned parameter : getSourceInputs(op, getContractionFactor(op, input)))
      for (unsigned loop : llvm::seq(op.getNumLoops()))
        if (maps[parameter].isFunctionOfDim(loop) && !maps[input].isFunctionOfDim(loop))
          return false;
  return !getFreeLoops(op, 0).empty() || !getFreeLoops(op, 1).empty();
}

bool tensorc::isChannelwise(GenericOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (maps.size() < 3 || !isWindow(maps[0]) || maps.back().getNumResults() == 0)
    return false;
  auto last = dyn_cast<AffineDimExpr>(maps.back().getResults().back());
  return last && op.getStaticLoopRanges()[last.getPosition()] != 1 &&
         maps[0].getResults().back() == last && maps[1].isFunctionOfDim(last.getPosition());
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
