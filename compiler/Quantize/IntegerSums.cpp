// With zero points x and y, the sum over k is
//
//   sum (a - x)(w - y)  =  sum a w  -  x sum (w - y)  -  y sum a
//
// The first term multiplies bytes. The second folds, since the weights are constants. Symmetric
// weights have no third.

#include "compiler/Quantize/IntegerSums.h"

#include "compiler/Dialect/Attributes.h"
#include "compiler/Support/Generics.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace tensorc;
using linalg::GenericOp;

bool tensorc::sumsInFloats(GenericOp product) {
  constexpr int64_t filterLimit = 4, exactDepth = (1 << 24) / (UINT8_MAX * UINT8_MAX);
  SmallVector<unsigned> reductions;
  product.getReductionDims(reductions);
  return hasWindow(product) &&
         (isChannelwise(product) ||
          getStaticTrips(product, getFreeLoops(product, 1)) < filterLimit) &&
         getStaticTrips(product, reductions) <= exactDepth;
}

namespace {
class SumEmitter {
public:
  SumEmitter(ImplicitLocOpBuilder &b, GenericOp product, Factor activations, Factor weights)
      : b(b), product(product), a(activations), w(weights) {}

  Value emit() {
    // CPUs multiply floats as fast as single integers, and floats take the weights' zero point in.
    if (isa<FloatType>(sumType)) {
      w.steps = mapTerms(
          b, {w.steps, w.zero}, [&](auto in) { return in[0].to(sumType) - in[1]; }, w.steps.map);
      w.zeroRange = {0, 0};
    }
    Term sums =
        sum({a.steps, w.steps}, written, [&](auto in) { return widen(in[0]) * in[1].to(sumType); });
    constexpr int64_t smallZeroPoint = 16;
    if (a.isUnsigned && a.scale && a.zeroRange && a.zeroRange->second <= smallZeroPoint &&
        sumType.isInteger())
      if (auto op = sums.tensor.getDefiningOp<GenericOp>(); op && !isElementwise(op))
        op->setAttr(smallActivationsName, b.getUnitAttr());
    if (a.hasZero())
      sums = subtractProduct(sums, a.zero, sumWeights());
    if (w.hasZero())
      sums = subtractProduct(sums, w.zero, sumActivations());
    return finish(sums);
  }

private:
  Formula widen(Formula activation) const {
    return a.isUnsigned ? activation.unsignedTo(sumType) : activation.to(sumType);
  }

  /// Sums `term` of the inputs into the shape that the product has along the loops of `layout`.
  Term sum(ArrayRef<Term> inputs, AffineMap layout, function_ref<Formula(ArrayRef<Formula>)> term) {
    SmallVector<OpFoldResult> sizes;
    for (AffineExpr loop : layout.getResults())
      sizes.push_back(isa<AffineConstantExpr>(loop) ? b.getIndexAttr(1)
                                                    : getSizeOf(b, product.getOutputs()[0],
                                                                *written.getResultPosition(loop)));
    return reduceTerms(
        b, inputs, layout, b.getZeroAttr(sumType), [&](auto in) { return in.back() + term(in); },
        sizes);
  }

  /// The result's loops that the operand moves along.
  AffineMap getLoopsOf(const Term &operand) const {
    return filterResults(written, [&](AffineExpr expr) {
      auto loop = dyn_cast<AffineDimExpr>(expr);
      return loop && operand.map.isFunctionOfDim(loop.getPosition());
    });
  }

  Term sumWeights() {
    if (!w.hasZero())
      return sum(w.steps, getLoopsOf(w.steps), [&](auto in) { return in[0].to(sumType); });
    return sum({w.steps, w.zero}, getLoopsOf(w.steps),
               [&](auto in) { return in[0].to(sumType) - in[1].to(sumType); });
  }

  Term sumActivations() {
    SmallVector<Term> inputs = {a.steps};
    // As in a pool, an operand that is never read gives the window its extent.
    if (isWindow(a.steps.map)) {
      SmallVector<unsigned> loops;
      product.getReductionDims(loops);
      auto map = AffineMap::getMultiDimMapWithTargets(product.getNumLoops(), loops, b.getContext());
      inputs.push_back(
          {tensor::EmptyOp::create(b, map.compose(product.getStaticLoopRanges()), b.getI8Type()),
           map});
    }
    return sum(inputs, getLoopsOf(a.steps), [&](auto in) { return widen(in[0]); });
  }

  Term subtractProduct(const Term &sums, const Term &zero, const Term &totals) {
    Term point = mapTerms(b, zero, [&](auto in) { return in[0].to(sumType); });
    Term excess = mapTerms(b, {totals, point}, [](auto in) { return in[0] * in[1]; });
    return mapTerms(b, {sums, excess}, [](auto in) { return in[0] - in[1]; }, written);
  }

  /// Scales the sums, and adds what the product starts from.
  Value finish(Term sums) {
    Type type = getElementTypeOrSelf(product.getResult(0));
    if (a.scale || w.scale) {
      Term scale = a.scale && w.scale
                       ? mapTerms(b, {a.scale, w.scale}, [](auto in) { return in[0] * in[1]; })
                       : (a.scale ? a.scale : w.scale);
      auto rescale = [&](ArrayRef<Formula> in) {
        return in[0].to(type).apply<arith::MulFOp>(in[1].to(type), arith::FastMathFlags::reassoc);
      };
      sums = mapTerms(b, {sums, scale}, rescale, written);
    } else if (type != sumType) {
      sums = mapTerms(b, sums, [&](auto in) { return in[0].to(type); }, written);
    }
    Value init = product.getOutputs()[0];
    auto fill = init.getDefiningOp<linalg::FillOp>();
    if (!fill || !(matchPattern(fill.getInputs()[0], m_AnyZeroFloat()) ||
                   matchPattern(fill.getInputs()[0], m_Zero())))
      sums = mapTerms(b, {sums, {init, written}}, [](auto in) { return in[0] + in[1]; }, written);
    return b.createOrFold<tensor::CastOp>(init.getType(), sums.tensor);
  }

  ImplicitLocOpBuilder &b;
  GenericOp product;
  Factor a, w;
  AffineMap written = product.getIndexingMapsArray().back();
  Type sumType = sumsInFloats(product) ? Type(b.getF32Type()) : b.getI32Type();
};
} // namespace

Value tensorc::emitIntegerSums(ImplicitLocOpBuilder &b, GenericOp product,
                               const Factor &activations, const Factor &weights) {
  return SumEmitter(b, product, activations, weights).emit();
}
