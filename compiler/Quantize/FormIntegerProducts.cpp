// Makes a product of dequantised activations and weights multiply their bytes.
//
//   sum dequantize(a) * dequantize(w)  =>  scale * (sum a * w - corrections)
//
// Legal when no scale or zero point varies along the sum. A product that may round its activations
// gets them quantised here first. If its weights have a scale for each block of the sum, so do its
// activations, and both dequantisations go into the product, which tiling then runs block by block.

#include "compiler/Dialect/Attributes.h"
#include "compiler/Fold/Evaluator.h"
#include "compiler/Quantize/IntegerSums.h"
#include "compiler/Quantize/Passes.h"
#include "compiler/Quantize/Quantized.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "compiler/Support/Remarks.h"
#include "compiler/Support/SplitLoops.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

namespace tensorc {
#define GEN_PASS_DEF_FORMINTEGERPRODUCTSPASS
#include "compiler/Quantize/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

/// The most products of two differences of bytes whose sum fits in 32 bits.
static constexpr int64_t exactDepth = INT32_MAX / (UINT8_MAX * UINT8_MAX);

static Value skipPad(Value tensor) {
  auto pad = tensor.getDefiningOp<tensor::PadOp>();
  Value value = pad ? pad.getConstantPaddingValue() : Value();
  bool isZero = value && (matchPattern(value, m_AnyZeroFloat()) || matchPattern(value, m_Zero()));
  return isZero ? pad.getSource() : tensor;
}

static bool isQuantized(Value operand) {
  while (isa_and_nonnull<linalg::TransposeOp, tensor::CollapseShapeOp, tensor::ExtractSliceOp>(
      operand.getDefiningOp()))
    operand = operand.getDefiningOp()->getOperand(0);
  return Quantized::isDequantized(skipPad(operand));
}

/// Whether `op` sums products of its two inputs as they are, or widened.
static bool isPlainProduct(GenericOp op) {
  return op.getNumDpsInputs() == 2 && isContraction(op) &&
         op.getIndexingMapsArray()[1].isProjectedPermutation(/*allowZeroInResults=*/true) &&
         llvm::all_of(llvm::seq(2U), [&](unsigned input) {
           Value factor = getContractionFactor(op, input);
           if (isa_and_nonnull<arith::ExtSIOp, arith::ExtFOp>(factor.getDefiningOp()))
             factor = factor.getDefiningOp()->getOperand(0);
           return isa<BlockArgument>(factor);
         });
}

/// Whether a zero point is an integer in the range of the steps, as its type shows.
static bool hasZeroOfSameType(const Quantized &q) {
  std::optional<Dequantization> zero = Dequantization::match(q.zero);
  return zero && !zero->zero && !zero->scale &&
         zero->getLowest() + zero->bias == q.getLowest() + q.bias && zero->bits == q.bits;
}

/// Flips the top bit of the bytes that `q` reads. Their other elementwise users read the flipped
/// bytes too, so that only those are stored.
static void flipSignedness(ImplicitLocOpBuilder &b, const Quantized &q) {
  Value bytes = q.getBytes().get();
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointAfterValue(bytes);
  Value flipped =
      mapTerms(b, Term::ofTensor(bytes), [](auto in) { return in[0] ^ INT8_MIN; }).tensor;
  for (OpOperand &use : llvm::make_early_inc_range(bytes.getUses())) {
    auto user = dyn_cast<GenericOp>(use.getOwner());
    if (!user || user == flipped.getDefiningOp() || !isElementwise(user) || !user.isDpsInput(&use))
      continue;
    use.set(flipped);
    BlockArgument element = user.getMatchingBlockArgument(&use);
    b.setInsertionPointToStart(user.getBody());
    Value mask = arith::ConstantOp::create(b, b.getI8IntegerAttr(INT8_MIN));
    auto restored = arith::XOrIOp::create(b, element, mask);
    element.replaceAllUsesExcept(restored, restored);
  }
}

namespace {
class ProductFormer {
public:
  ProductFormer(RewriterBase &rewriter, GenericOp op, bool prefersUnsigned)
      : rewriter(rewriter), op(op), b(op.getLoc(), op), prefersUnsigned(prefersUnsigned) {}

  LogicalResult run(bool mayRound);

private:
  LogicalResult decline(const Twine &why) const {
    bool isFloat = isa<FloatType>(getElementTypeOrSelf(op->getResult(0)));
    return remarkMissed(b.getLoc(), "quantize",
                        (isFloat ? "stays in floats: " : "multiplies wide integers: ") + why);
  }
  std::optional<Quantized> isolate(unsigned input) {
    return Quantized::isolate(rewriter, skipPad(op.getInputs()[input]));
  }
  SmallVector<unsigned> getReductionsOf(ArrayRef<Term> parameters);
  void exposeBlocks();
  std::pair<Term, Term> quantizeActivations(ArrayRef<unsigned> blockLoops);
  void roundActivations();
  LogicalResult multiplyBlocks(const Quantized &weights, ArrayRef<unsigned> blockLoops);
  FailureOr<Factor> getFactor(unsigned input, const Quantized &q);
  void makeSigned(Factor &weights, const Quantized &q);

  RewriterBase &rewriter;
  GenericOp op;
  ImplicitLocOpBuilder b;
  bool prefersUnsigned;
};
} // namespace

/// The reductions along which any of these varies.
SmallVector<unsigned> ProductFormer::getReductionsOf(ArrayRef<Term> parameters) {
  SmallVector<unsigned> loops;
  op.getReductionDims(loops);
  llvm::erase_if(loops, [&](unsigned loop) {
    return op.getStaticLoopRanges()[loop] == 1 ||
           llvm::none_of(parameters, [&](const Term &term) { return term.variesAlong(loop); });
  });
  return loops;
}

/// Weights in blocks are dequantised as [n, block, k], and then reshaped. The sum is split alike.
void ProductFormer::exposeBlocks() {
  OpOperand &weights = op->getOpOperand(1);
  if (auto transpose = weights.get().getDefiningOp<linalg::TransposeOp>()) {
    AffineMap map = op.getMatchingIndexingMap(&weights);
    auto exprs =
        applyPermutation(map.getResults(), invertPermutationVector(transpose.getPermutation()));
    setOperand(weights, transpose.getInput(),
               AffineMap::get(map.getNumDims(), 0, exprs, b.getContext()));
  }
  if (GenericOp split = splitLoops(rewriter, weights))
    op = split;
  b.setInsertionPoint(op);
}

/// The bytes and the scales, along the activations' own axes. What one sum, or one of its blocks,
/// reads has one scale.
std::pair<Term, Term> ProductFormer::quantizeActivations(ArrayRef<unsigned> blockLoops) {
  Term x = Term::ofTensor(skipPad(op.getInputs()[0]));
  Term read = Term::ofOperand(op->getOpOperand(0));
  SmallVector<unsigned> summed = getReductionsOf(read);
  AffineMap layout = filterResults(x.map, [&](AffineExpr axis) {
    AffineExpr index = read.map.getResult(cast<AffineDimExpr>(axis).getPosition());
    return isa<AffineDimExpr>(index) && llvm::none_of(summed, [&](unsigned loop) {
             return index.isFunctionOfDim(loop) && !llvm::is_contained(blockLoops, loop);
           });
  });
  Term scale = emitSymmetricScale(b, x, layout, INT8_MAX);
  return {emitQuantization(b, x, scale, -INT8_MAX, INT8_MAX), scale};
}

void ProductFormer::roundActivations() {
  auto [bytes, scale] = quantizeActivations({});
  Value rounded = emitDequantization(b, bytes, scale).tensor;
  if (auto pad = op.getInputs()[0].getDefiningOp<tensor::PadOp>();
      pad && pad.getSource() == skipPad(pad))
    rounded = padLike(b, pad, rounded, pad.getConstantPaddingValue());
  op->setOperand(0, rounded);
}

LogicalResult ProductFormer::multiplyBlocks(const Quantized &weights,
                                            ArrayRef<unsigned> blockLoops) {
  if (hasWindow(op) || skipPad(op.getInputs()[0]) != op.getInputs()[0] ||
      weights.steps.getArgNumber() != 0 || !canMergeProducer(op->getOpOperand(1)) ||
      getReductionsOf(Term::ofOperand(op->getOpOperand(1))).size() != blockLoops.size() + 1)
    return decline("the weights' scales are not shared by blocks of the sum");
  AffineMap read = op.getIndexingMapsArray()[0];
  auto [bytes, scale] = quantizeActivations(blockLoops);
  op = mergeProducer(rewriter, op->getOpOperand(1));
  op->setOperand(0, bytes.tensor);
  BlockArgument element = op.getBody()->getArgument(0);
  auto uses = llvm::to_vector(llvm::make_pointer_range(element.getUses()));
  element.setType(b.getI8Type());
  b.setInsertionPointToStart(op.getBody());
  Value real = Formula(b, b.getLoc(), element).to(b.getF32Type()) *
               Formula(b, b.getLoc(), appendInput(op, scale.through(read)));
  for (OpOperand *use : uses)
    use->set(real);
  return success();
}

FailureOr<Factor> ProductFormer::getFactor(unsigned input, const Quantized &q) {
  // A zero point that was computed from a range is off by the rounding of that.
  constexpr double tolerance = 0x1p-12;
  StringRef owner = input == 0 ? "the activations'" : "the weights'";
  AffineMap map = dropUnitReductions(op, op.getIndexingMapsArray()[input]);
  Term zero = q.getZero(b), scale = q.getScale(b);
  Factor factor{{q.getBytes().get(), op.getIndexingMapsArray()[input]}, {}, {}, q.isUnsigned};
  auto pad = op.getInputs()[input].getDefiningOp<tensor::PadOp>();
  auto isReadable = [&](const Term &parameter) {
    return !parameter ||
           (parameter.map.compose(map).isProjectedPermutation(true) &&
            (!pad || llvm::none_of(pad.getPaddedDims().set_bits(), [&](unsigned axis) {
              return parameter.map.isFunctionOfDim(axis);
            })));
  };
  if (!isReadable(zero) || !isReadable(scale) ||
      !getReductionsOf({zero.through(map), scale.through(map)}).empty())
    return decline(owner + " scales or zero points vary along the sum");

  if (std::optional<SmallVector<double>> points = zero.evaluate(); points && !points->empty()) {
    if (!llvm::all_of(*points, [&](double point) {
          return std::abs(point - std::round(point)) <= tolerance &&
                 point > double(q.getLowest()) - 0.5 && point < double(q.getHighest()) + 0.5;
        }))
      return decline(owner + " zero point is not one of their integers");
    factor.zeroRange = {std::lround(*llvm::min_element(*points)),
                        std::lround(*llvm::max_element(*points))};
  } else if (!hasZeroOfSameType(q)) {
    return decline(owner + " zero point is not known to be one of their integers");
  }
  if (factor.zeroRange && factor.zeroRange->first == factor.zeroRange->second)
    zero = {arith::ConstantOp::create(
                b, DenseElementsAttr::get(RankedTensorType::get({}, b.getF32Type()),
                                          float(factor.zeroRange->first))),
            AffineMap::get(zero.map.getNumDims(), 0, b.getContext())};
  else
    zero = mapTerms(b, zero, [](ArrayRef<Formula> in) { return in[0].apply<math::RoundEvenOp>(); });

  if (pad) {
    if (zero.map.getNumResults() != 0)
      return decline(owner + " padding has no single zero point");
    Term byte =
        mapTerms(b, zero, [&](auto in) { return in[0].to(b.getI32Type()).to(b.getI8Type()); });
    factor.steps.tensor = padLike(b, pad, factor.steps.tensor,
                                  tensor::ExtractOp::create(b, byte.tensor, ValueRange()));
  }
  factor.zero = zero.through(map);
  factor.scale = scale.through(map);
  return factor;
}

/// Rewrites the weights as signed bytes, which is what micro-kernels take.
void ProductFormer::makeSigned(Factor &weights, const Quantized &q) {
  if (q.bits == 8 && !q.isUnsigned)
    return;
  int64_t shift = q.isUnsigned ? (q.getHighest() + 1) / 2 : 0;
  auto toSigned = [&](ArrayRef<Formula> in) {
    Formula steps = in[0].to(b.getIntegerType(q.bits));
    return (q.isUnsigned ? steps.unsignedTo(b.getI8Type()) : steps.to(b.getI8Type())) + -shift;
  };
  weights.steps.tensor = mapTerms(b, Term::ofTensor(weights.steps.tensor), toSigned).tensor;
  weights.zero = mapTerms(b, weights.zero, [&](auto in) { return in[0] - shift; });
  if (auto &range = weights.zeroRange)
    range = {range->first - shift, range->second - shift};
}

LogicalResult ProductFormer::run(bool mayRound) {
  if (!isQuantized(op.getInputs()[1]))
    return decline("its second operand is not quantised");
  if (!dependsOnConstantsAlone(op.getInputs()[1]))
    return decline("its second operand is not a constant");
  mayRound &= getElementTypeOrSelf(op.getInputs()[0]).isF32();
  if (!mayRound && !isQuantized(op.getInputs()[0]))
    return decline("its activations are not quantised");
  if (mayRound)
    exposeBlocks();
  std::optional<Quantized> w = isolate(1);
  if (!w)
    return decline("the weights' scales vary along the sum");
  if (mayRound) {
    AffineMap map = op.getIndexingMapsArray()[1];
    SmallVector<unsigned> blockLoops =
        getReductionsOf({w->getZero(b).through(map), w->getScale(b).through(map)});
    if (!blockLoops.empty())
      return multiplyBlocks(*w, blockLoops);
    if (!isQuantized(op.getInputs()[0]))
      roundActivations();
  }
  std::optional<Quantized> a = isolate(0);
  if (!a || a->bits != 8)
    return decline("its activations are not bytes with one scale for the sum");

  Type type = getElementTypeOrSelf(op.getResult(0));
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  if (!type.isInteger(32) && (!type.isF32() || getStaticTrips(op, reductions) > exactDepth))
    return decline("its sums would not be exact in 32-bit integers");
  if (failed(getFactor(0, *a)))
    return failure();
  // Isolating the activations may have merged the same op again.
  w = isolate(1);
  FailureOr<Factor> weights = getFactor(1, *w);
  if (failed(weights))
    return failure();
  makeSigned(*weights, *w);
  if (a->isUnsigned != prefersUnsigned && a->bias == 0 && !sumsInFloats(op)) {
    flipSignedness(b, *a);
    a = isolate(0);
  }
  rewriter.replaceOp(op, emitIntegerSums(b, op, *getFactor(0, *a), *weights));
  return success();
}

namespace {
struct FormIntegerProductsPass
    : tensorc::impl::FormIntegerProductsPassBase<FormIntegerProductsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    // x86 multiplies unsigned activations by signed weights, and Arm two signed bytes.
    Target target = readTarget(getOperation());
    bool prefersUnsigned = !target.isArm();
    bool allowsRounding =
        !target.strictMath || getOperation()->getParentOp()->hasAttr(weightBitsName);
    auto products = collect<linalg::LinalgOp>(getOperation());
    llvm::erase_if(products, [](linalg::LinalgOp op) {
      return op.getNumReductionLoops() == 0 || op.getNumDpsInputs() != 2;
    });
    for (linalg::LinalgOp product : products) {
      bool mayRound = product->removeAttr(roundsActivationsName) && allowsRounding;
      if (llvm::none_of(product.getDpsInputs(), isQuantized))
        continue;
      Blame blame(product.getLoc());
      GenericOp op = generalize(rewriter, product);
      if (isPlainProduct(op))
        (void)ProductFormer(rewriter, op, prefersUnsigned).run(mayRound);
    }
    eraseDeadOps(getOperation());
  }
};
} // namespace
