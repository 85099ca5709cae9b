#include "compiler/Quantize/Quantized.h"

#include "compiler/Support/Generics.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace tensorc;
using linalg::GenericOp;
using linalg::LinalgOp;

/// The op that computes each element of `tensor` from those of its inputs alone, or null.
static LinalgOp getElementwiseProducer(Value tensor) {
  auto op = tensor.getDefiningOp<LinalgOp>();
  if (!op || op->getNumResults() != 1 || op.getNumReductionLoops() != 0 ||
      op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)))
    return nullptr;
  auto isPlain = [](Operation &nested) {
    return isa<arith::ConstantOp>(nested) || nested.hasTrait<OpTrait::Elementwise>();
  };
  auto isProjection = [](AffineMap map) { return map.isProjectedPermutation(true); };
  return llvm::all_of(op.getBlock()->without_terminator(), isPlain) &&
                 llvm::all_of(op.getIndexingMapsArray(), isProjection)
             ? op
             : nullptr;
}

static Value getYielded(LinalgOp op) { return op.getBlock()->getTerminator()->getOperand(0); }

bool Quantized::isDequantized(Value tensor) {
  auto resolve = [](BlockArgument element) -> Value {
    auto user = dyn_cast<LinalgOp>(element.getOwner()->getParentOp());
    if (!user)
      return {};
    LinalgOp producer = getElementwiseProducer(user.getMatchingOpOperand(element)->get());
    return producer ? getYielded(producer) : Value();
  };
  LinalgOp op = getElementwiseProducer(tensor);
  return op && !isa<linalg::TransposeOp, linalg::BroadcastOp>(op) && match(getYielded(op), resolve);
}

std::optional<Quantized> Quantized::isolate(RewriterBase &rewriter, Value tensor) {
  if (!isDequantized(tensor))
    return std::nullopt;
  OpBuilder::InsertionGuard guard(rewriter);
  GenericOp op = generalize(rewriter, tensor.getDefiningOp<LinalgOp>());
  for (int64_t position = 0; position < op.getNumDpsInputs();) {
    OpOperand &input = op->getOpOperand(position++);
    Operation *producer = input.get().getDefiningOp();
    if (!isa_and_nonnull<linalg::BroadcastOp, linalg::FillOp>(producer) &&
        !isDequantized(input.get()))
      continue;
    generalize(rewriter, cast<LinalgOp>(producer));
    if (canMergeProducer(input)) {
      op = mergeProducer(rewriter, input);
      --position;
    }
  }
  std::optional<Dequantization> found = match(getYielded(op));
  if (!found || found->steps.getOwner() != op.getBody() ||
      !op.getIndexingMapsArray().back().isIdentity() ||
      !op.getIndexingMapsArray()[found->steps.getArgNumber()].isIdentity())
    return std::nullopt;
  return Quantized{*found, op};
}

Term Quantized::getZero(ImplicitLocOpBuilder &b) const {
  Value point = zero ? zero : arith::ConstantOp::create(b, b.getF32FloatAttr(0));
  return outlineTerm(b, op, point, [&](Formula x) { return x.to(b.getF32Type()) - bias; });
}

Term Quantized::getScale(ImplicitLocOpBuilder &b) const {
  return scale ? outlineTerm(b, op, scale, [&](Formula x) { return x.to(b.getF32Type()); })
               : Term();
}

Term tensorc::emitQuantization(ImplicitLocOpBuilder &b, const Term &x, const Term &scale,
                               int64_t lowest, int64_t highest) {
  Term inverse = mapTerms(b, scale, [](auto in) { return select(in[0] == 0, in[0], 1 / in[0]); });
  return mapTerms(
      b, {x, inverse},
      [&](ArrayRef<Formula> in) {
        Formula steps = clamp(in[0] * in[1], lowest, highest).apply<math::RoundEvenOp>();
        return steps.to(b.getI32Type()).to(b.getI8Type());
      },
      x.map);
}

Term tensorc::emitDequantization(ImplicitLocOpBuilder &b, const Term &bytes, const Term &scale,
                                 unsigned bits) {
  return mapTerms(
      b, {bytes, scale},
      [&](auto in) { return in[0].to(b.getIntegerType(bits)).to(b.getF32Type()) * in[1]; },
      bytes.map);
}

Term tensorc::emitSymmetricScale(ImplicitLocOpBuilder &b, const Term &x, AffineMap layout,
                                 int64_t highest) {
  // A NaN reaches the scale, and so the results.
  Term largest = reduceTerms(b, x, layout, b.getF32FloatAttr(0), [](ArrayRef<Formula> in) {
    return in[1].apply<arith::MaximumFOp>(abs(in[0]));
  });
  return mapTerms(b, largest, [&](auto in) { return in[0] / highest; });
}
