#include "compiler/Quantize/Terms.h"

#include "compiler/Fold/Evaluator.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/Generics.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace tensorc;
using linalg::GenericOp;

Term Term::ofOperand(OpOperand &operand) {
  return {operand.get(),
          cast<linalg::LinalgOp>(operand.getOwner()).getMatchingIndexingMap(&operand)};
}

Term Term::ofTensor(Value tensor) {
  int64_t rank = cast<ShapedType>(tensor.getType()).getRank();
  return {tensor, AffineMap::getMultiDimIdentityMap(rank, tensor.getContext())};
}

bool Term::variesAlong(unsigned loop) const {
  return tensor && llvm::any_of(llvm::enumerate(map.getResults()), [&](auto axis) {
           return axis.value().isFunctionOfDim(loop) &&
                  cast<ShapedType>(tensor.getType()).getDimSize(axis.index()) != 1;
         });
}

std::optional<SmallVector<double>> Term::evaluate() const {
  constexpr int64_t stepLimit = 1 << 24;
  auto constant = dyn_cast_or_null<ElementsAttr>(evaluateConstant(tensor, stepLimit));
  if (!constant)
    return std::nullopt;
  assert(constant.getElementType().isF32());
  ConstantData data = *ConstantData::get(constant);
  SmallVector<float> elements(constant.getNumElements());
  llvm::copy(data.getBytes(), reinterpret_cast<char *>(elements.data()));
  return SmallVector<double>(elements.begin(), elements.end());
}

AffineMap tensorc::filterResults(AffineMap map, function_ref<bool(AffineExpr)> keeps) {
  return AffineMap::get(map.getNumDims(), 0, llvm::filter_to_vector(map.getResults(), keeps),
                        map.getContext());
}

OpFoldResult tensorc::getSizeOf(ImplicitLocOpBuilder &b, Value tensor, int64_t axis) {
  while (auto op = tensor.getDefiningOp<linalg::LinalgOp>())
    tensor = op.getDpsInits()[cast<OpResult>(tensor).getResultNumber()];
  auto empty = tensor.getDefiningOp<tensor::EmptyOp>();
  return empty ? empty.getMixedSizes()[axis] : tensor::getMixedSize(b, b.getLoc(), tensor, axis);
}

/// The size of the first axis that is indexed by just this loop; 1 for a constant.
static OpFoldResult getSize(ImplicitLocOpBuilder &b, ArrayRef<Term> terms, AffineExpr loop) {
  for (const Term &term : terms)
    if (std::optional<unsigned> axis = term.map.getResultPosition(loop))
      return getSizeOf(b, term.tensor, *axis);
  assert(isa<AffineConstantExpr>(loop) && "no term gives the loop a size");
  return b.getIndexAttr(1);
}

static Term emitTerm(ImplicitLocOpBuilder &b, ArrayRef<Term> inputs, AffineMap layout,
                     TypedAttr initial, TermBody body, ArrayRef<OpFoldResult> givenSizes = {}) {
  auto block = std::make_unique<Block>();
  Value yielded;
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(block.get());
    SmallVector<Formula> elements;
    for (const Term &input : inputs)
      elements.emplace_back(b, b.getLoc(),
                            block->addArgument(getElementTypeOrSelf(input.tensor), b.getLoc()));
    if (initial)
      elements.emplace_back(b, b.getLoc(), block->addArgument(initial.getType(), b.getLoc()));
    yielded = body(elements);
    linalg::YieldOp::create(b, yielded);
  }
  SmallVector<OpFoldResult> sizes(givenSizes);
  for (AffineExpr loop : layout.getResults().drop_front(sizes.size()))
    sizes.push_back(getSize(b, inputs, loop));
  Value init = tensor::EmptyOp::create(b, sizes, yielded.getType());
  if (initial)
    init =
        linalg::FillOp::create(b, Value(arith::ConstantOp::create(b, initial)), init).getResult(0);
  else
    block->addArgument(yielded.getType(), b.getLoc());

  auto maps = llvm::map_to_vector(inputs, std::mem_fn(&Term::map));
  maps.push_back(layout);
  maps = compressUnusedDims(maps);
  auto iterators = llvm::map_to_vector(llvm::seq(maps.back().getNumDims()), [&](unsigned loop) {
    return maps.back().isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                             : utils::IteratorType::reduction;
  });
  auto op =
      GenericOp::create(b, init.getType(), llvm::map_to_vector(inputs, std::mem_fn(&Term::tensor)),
                        init, maps, iterators);
  op.getRegion().push_back(block.release());
  return {op.getResult(0), layout};
}

/// The loops, out of `loopCount`, that index any of the terms.
static AffineMap getLoops(Builder &b, unsigned loopCount, ArrayRef<Term> terms) {
  return filterResults(b.getMultiDimIdentityMap(loopCount), [&](AffineExpr loop) {
    return llvm::any_of(terms, [&](const Term &term) { return term.map.getResultPosition(loop); });
  });
}

Term tensorc::mapTerms(ImplicitLocOpBuilder &b, ArrayRef<Term> inputs, TermBody body,
                       AffineMap layout) {
  return emitTerm(b, inputs, layout ? layout : getLoops(b, inputs[0].map.getNumDims(), inputs), {},
                  body);
}

Term tensorc::reduceTerms(ImplicitLocOpBuilder &b, ArrayRef<Term> inputs, AffineMap layout,
                          TypedAttr initial, TermBody body, ArrayRef<OpFoldResult> sizes) {
  return emitTerm(b, inputs, layout, initial, body, sizes);
}

Term tensorc::outlineTerm(ImplicitLocOpBuilder &b, GenericOp op, Value scalar,
                          function_ref<Value(Formula)> finish) {
  SmallVector<unsigned> sources = getSourceInputs(op, scalar);
  auto inputs = llvm::map_to_vector(
      sources, [&](unsigned input) { return Term::ofOperand(op->getOpOperand(input)); });
  return emitTerm(b, inputs, getLoops(b, op.getNumLoops(), inputs), {}, [&](auto elements) {
    IRMapping values;
    for (auto [input, element] : llvm::zip(sources, elements))
      values.map(op.getBody()->getArgument(input), Value(element));
    return finish({b, b.getLoc(), cloneScalar(b, op.getBody(), scalar, values)});
  });
}

BlockArgument tensorc::appendInput(GenericOp op, const Term &term) {
  int64_t position = op.getNumDpsInputs();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.insert(maps.begin() + position, term.map);
  op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
  op.getInputsMutable().append(term.tensor);
  return op.getBody()->insertArgument(position, getElementTypeOrSelf(term.tensor), op.getLoc());
}
