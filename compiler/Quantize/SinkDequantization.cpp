// Moves a dequantisation below an op that only moves or picks elements:
//
//   transpose(dequantize(q))  =>  dequantize(transpose(q))
//
// The op then moves a quarter of the bytes, and the dequantisation meets the product or the
// quantisation that absorbs it. Legal when each scale and zero point can still be read along whole
// axes of the result.

#include "compiler/Fold/Evaluator.h"
#include "compiler/Quantize/Passes.h"
#include "compiler/Quantize/Quantized.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Generics.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

namespace tensorc {
#define GEN_PASS_DEF_SINKDEQUANTIZATIONPASS
#include "compiler/Quantize/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

/// For each axis of an op's source, the axes of its result that it becomes, in order. None where
/// its positions change.
using AxisImages = SmallVector<ReassociationIndices>;

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

static std::optional<AxisImages> getAxisImages(Operation *op) {
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op))
    return AxisImages(ArrayRef<ReassociationIndices>(expand.getReassociationIndices()));
  if (!isa<linalg::TransposeOp, tensor::CollapseShapeOp, tensor::ExtractSliceOp>(op))
    return std::nullopt;
  ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  AxisImages images(shape.size());
  if (auto transpose = dyn_cast<linalg::TransposeOp>(op)) {
    for (auto [to, from] : llvm::enumerate(transpose.getPermutation()))
      images[from] = {int64_t(to)};
  } else if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op)) {
    for (auto [to, group] : llvm::enumerate(collapse.getReassociationIndices()))
      for (int64_t from : group)
        if (llvm::all_of(group, [&](int64_t other) { return other == from || shape[other] == 1; }))
          images[from] = {int64_t(to)};
  } else {
    auto slice = cast<tensor::ExtractSliceOp>(op);
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    int64_t to = 0;
    for (auto [from, size] : llvm::enumerate(slice.getStaticSizes())) {
      if (!dropped[from] && ShapedType::isStatic(size) && size == shape[from] &&
          slice.getStaticStrides()[from] == 1)
        images[from] = {to};
      to += !dropped[from];
    }
  }
  return images;
}

/// A parameter along the axes of `moved`, or null if it has none there.
static Term moveParameter(ImplicitLocOpBuilder &b, const Term &parameter, const AxisImages &images,
                          Value moved) {
  SmallVector<AffineExpr> exprs;
  SmallVector<int64_t> shape;
  SmallVector<ReassociationIndices> groups;
  for (auto [axis, expr] : llvm::enumerate(parameter.map.getResults())) {
    int64_t size = getShape(parameter.tensor)[axis];
    groups.emplace_back();
    auto addAxis = [&](AffineExpr index, int64_t extent) {
      groups.back().push_back(std::ssize(shape));
      exprs.push_back(index);
      shape.push_back(extent);
    };
    if (size == 1 || !isa<AffineDimExpr>(expr)) {
      addAxis(size == 1 ? b.getAffineConstantExpr(0) : expr, size);
      continue;
    }
    ArrayRef<int64_t> image = images[cast<AffineDimExpr>(expr).getPosition()];
    for (int64_t to : image)
      addAxis(b.getAffineDimExpr(to), getShape(moved)[to]);
    if (image.empty() || ShapedType::isDynamic(size) ||
        ShapedType::isDynamicShape(ArrayRef(shape).take_back(image.size())))
      return {};
  }
  Value tensor = parameter.tensor;
  if (shape.size() != groups.size())
    tensor = tensor::ExpandShapeOp::create(b, cast<ShapedType>(tensor.getType()).clone(shape),
                                           tensor, groups);
  return {tensor, AffineMap::get(getShape(moved).size(), 0, exprs, b.getContext())};
}

/// The body of the elementwise `op` on other elements.
static Value cloneBody(OpBuilder &b, GenericOp op, ValueRange elements) {
  IRMapping values;
  values.map(op.getRegionInputArgs(), elements);
  return cloneScalar(b, op.getBody(), op.getBody()->getTerminator()->getOperand(0), values);
}

/// The elementwise `op` with `moved` in place of its input `position`; or null.
static Value reapply(ImplicitLocOpBuilder &b, GenericOp op, unsigned position, Value moved,
                     const AxisImages &images) {
  Term whole = Term::ofTensor(moved);
  SmallVector<Term> inputs;
  for (OpOperand *input : op.getDpsInputOperands()) {
    inputs.push_back(input->getOperandNumber() == position
                         ? whole
                         : moveParameter(b, Term::ofOperand(*input), images, moved));
    if (!inputs.back())
      return {};
  }
  auto body = [&](ArrayRef<Formula> elements) {
    return cloneBody(b, op, SmallVector<Value>(elements.begin(), elements.end()));
  };
  return mapTerms(b, inputs, body, whole.map).tensor;
}

static Value createEmptyBytes(ImplicitLocOpBuilder &b, Value like) {
  auto empty = createEmptyLike(b, b.getLoc(), like).getDefiningOp<tensor::EmptyOp>();
  empty.getResult().setType(empty.getType().clone(b.getI8Type()));
  return empty;
}

/// A view or a concatenation like `op`, of `sources`, which are bytes.
static Value cloneOnBytes(ImplicitLocOpBuilder &b, Operation *op, ValueRange sources) {
  if (auto transpose = dyn_cast<linalg::TransposeOp>(op))
    return linalg::TransposeOp::create(b, sources[0], createEmptyBytes(b, transpose.getInit()),
                                       transpose.getPermutation())
        ->getResult(0);
  Operation *copy = b.clone(*op);
  for (auto [operand, source] : llvm::zip(copy->getOpOperands(), sources))
    operand.set(source);
  Value result = copy->getResult(0);
  result.setType(cast<ShapedType>(result.getType()).clone(b.getI8Type()));
  return result;
}

static Value sinkBelowView(RewriterBase &rewriter, ImplicitLocOpBuilder &b, Operation *op) {
  std::optional<AxisImages> images = getAxisImages(op);
  std::optional<Quantized> source =
      images ? Quantized::isolate(rewriter, op->getOperand(0)) : std::nullopt;
  if (!source)
    return {};
  return reapply(b, source->op, source->steps.getArgNumber(),
                 cloneOnBytes(b, op, source->getBytes().get()), *images);
}

static Value sinkBelowConcat(RewriterBase &rewriter, ImplicitLocOpBuilder &b, tensor::ConcatOp op) {
  if (!llvm::all_of(op.getInputs(), Quantized::isDequantized))
    return {};
  SmallVector<std::tuple<bool, unsigned, SmallVector<double>, SmallVector<double>>> encodings;
  SmallVector<Value> bytes;
  for (OpOperand &input : op->getOpOperands()) {
    std::optional<Quantized> part = Quantized::isolate(rewriter, input.get());
    auto zero = part && part->scale ? part->getZero(b).evaluate() : std::nullopt;
    auto scale = zero ? part->getScale(b).evaluate() : std::nullopt;
    if (!scale)
      return {};
    encodings.emplace_back(part->isUnsigned, part->bits, *zero, *scale);
    bytes.push_back(part->getBytes().get());
  }
  if (!llvm::all_equal(encodings))
    return {};
  Quantized first = *Quantized::isolate(rewriter, op.getInputs()[0]);
  return reapply(b, first.op, first.steps.getArgNumber(), cloneOnBytes(b, op, bytes),
                 AxisImages(op.getRank()));
}

/// The parts of a concatenation have scales of their own, so there the quantisation moves up.
static Value hoistAboveConcat(ImplicitLocOpBuilder &b, GenericOp op) {
  auto concat =
      op.getInputs().empty() ? nullptr : op.getInputs()[0].getDefiningOp<tensor::ConcatOp>();
  if (!concat || !concat->hasOneUse() || !isa<FloatType>(concat.getType().getElementType()) ||
      op.getNumResults() != 1 || !getElementTypeOrSelf(op.getResult(0)).isInteger(8) ||
      op.hasIndexSemantics() || op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)) ||
      !op.getIndexingMapsArray()[0].isIdentity() || !op.getIndexingMapsArray().back().isIdentity())
    return {};
  SmallVector<Value> parts;
  for (Value part : concat.getInputs())
    parts.push_back(reapply(b, op, 0, part, AxisImages(concat.getRank())));
  return llvm::is_contained(parts, Value()) ? Value() : cloneOnBytes(b, concat, parts);
}

/// Whether `op` is a max pool in which each window holds an element that is not padding.
static bool isMaxPool(linalg::LinalgOp op) {
  if (!isa<linalg::PoolingNwcMaxOp, linalg::PoolingNhwcMaxOp, linalg::PoolingNdhwcMaxOp>(op))
    return false;
  auto fill = op.getDpsInits()[0].getDefiningOp<linalg::FillOp>();
  if (!fill || !matchPattern(fill.getInputs()[0], m_NegInfFloat()))
    return false;
  auto pad = op->getOperand(0).getDefiningOp<tensor::PadOp>();
  if (!pad)
    return true;
  auto dilations = op->getAttrOfType<DenseIntElementsAttr>("dilations");
  SmallVector<int64_t> taps = {1};
  llvm::append_range(taps, getShape(op->getOperand(1)));
  taps.push_back(1);
  auto isShorter = [](int64_t margin, int64_t window) { return margin >= 0 && margin < window; };
  return pad.getConstantPaddingValue() &&
         matchPattern(pad.getConstantPaddingValue(), m_NegInfFloat()) &&
         (!dilations || matchPattern(dilations, m_One())) &&
         llvm::all_of_zip(pad.getStaticLow(), taps, isShorter) &&
         llvm::all_of_zip(pad.getStaticHigh(), taps, isShorter);
}

static Value sinkBelowMaxPool(RewriterBase &rewriter, ImplicitLocOpBuilder &b,
                              linalg::LinalgOp op) {
  auto pad = op->getOperand(0).getDefiningOp<tensor::PadOp>();
  std::optional<Quantized> source =
      Quantized::isolate(rewriter, pad ? pad.getSource() : op->getOperand(0));
  auto scale = source && source->scale ? source->getScale(b).evaluate() : std::nullopt;
  if (!scale || source->bits != 8 || !llvm::all_of(*scale, [](double step) { return step > 0; }))
    return {};
  TypedAttr lowest = b.getI8IntegerAttr(int8_t(source->getLowest()));
  Term image = {source->getBytes().get(), op.getIndexingMapsArray()[0]};
  if (pad)
    image.tensor = padLike(b, pad, image.tensor, arith::ConstantOp::create(b, lowest));
  Term taps = Term::ofOperand(op->getOpOperand(1));
  Value init = linalg::FillOp::create(b, Value(arith::ConstantOp::create(b, lowest)),
                                      createEmptyBytes(b, op.getDpsInits()[0]))
                   .getResult(0);
  auto pool = GenericOp::create(
      b, init.getType(), ValueRange{image.tensor, taps.tensor}, init, op.getIndexingMapsArray(),
      op.getIteratorTypesArray(), [&](OpBuilder &body, Location loc, ValueRange in) {
        Value best = source->isUnsigned ? Value(arith::MaxUIOp::create(body, loc, in[2], in[0]))
                                        : arith::MaxSIOp::create(body, loc, in[2], in[0]);
        linalg::YieldOp::create(body, loc, best);
      });
  AxisImages images(getShape(init).size());
  images.back() = {std::ssize(images) - 1};
  return reapply(b, source->op, source->steps.getArgNumber(), pool.getResult(0), images);
}

/// A table stays in bytes, and only the entries that are read are dequantised.
static Value sinkBelowGather(RewriterBase &rewriter, ImplicitLocOpBuilder &b,
                             tensor::ExtractOp op) {
  if (!Quantized::isDequantized(op.getTensor()) || !dependsOnConstantsAlone(op.getTensor()))
    return {};
  std::optional<Quantized> table = Quantized::isolate(rewriter, op.getTensor());
  if (!table)
    return {};
  SmallVector<Value> elements;
  for (OpOperand *input : table->op.getDpsInputOperands()) {
    Term term = Term::ofOperand(*input);
    auto indices = llvm::map_to_vector(term.map.getResults(), [&](AffineExpr expr) -> Value {
      auto axis = dyn_cast<AffineDimExpr>(expr);
      return axis ? op.getIndices()[axis.getPosition()] : arith::ConstantIndexOp::create(b, 0);
    });
    elements.push_back(isa<ShapedType>(term.tensor.getType())
                           ? tensor::ExtractOp::create(b, term.tensor, indices)
                           : term.tensor);
  }
  return cloneBody(b, table->op, elements);
}

/// What replaces the result of `op`, or null.
static Value sink(RewriterBase &rewriter, Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    return sinkBelowConcat(rewriter, b, concat);
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return sinkBelowGather(rewriter, b, extract);
  if (auto generic = dyn_cast<GenericOp>(op))
    return hoistAboveConcat(b, generic);
  if (auto structured = dyn_cast<linalg::LinalgOp>(op); structured && isMaxPool(structured))
    return sinkBelowMaxPool(rewriter, b, structured);
  return sinkBelowView(rewriter, b, op);
}

namespace {
struct SinkDequantizationPass : tensorc::impl::SinkDequantizationPassBase<SinkDequantizationPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    // A rewrite erases only its op and ops before that.
    getOperation().walk([&](Operation *op) {
      Blame blame(op->getLoc());
      if (Value result = sink(rewriter, op)) {
        rewriter.setInsertionPoint(op);
        Type type = op->getResult(0).getType();
        rewriter.replaceOp(op, result.getType() == type
                                   ? result
                                   : tensor::CastOp::create(rewriter, op->getLoc(), type, result));
      }
    });
    eraseDeadOps(getOperation());
  }
};
} // namespace
