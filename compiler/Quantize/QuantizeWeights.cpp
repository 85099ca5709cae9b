// Makes float weights small, without calibration:
//
//   a @ w  =>  a @ dequantize(quantize(w))
//
// The quantisation folds, and the product may then round its activations as it runs.

#include "compiler/Dialect/Attributes.h"
#include "compiler/Fold/Evaluator.h"
#include "compiler/Quantize/Passes.h"
#include "compiler/Quantize/Quantized.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/Generics.h"
#include "compiler/Support/OpKinds.h"

namespace tensorc {
#define GEN_PASS_DEF_QUANTIZEWEIGHTSPASS
#include "compiler/Quantize/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using linalg::GenericOp;

/// Smaller weights cost little, and rounding their activations would cost as much as it saves.
static constexpr int64_t elementMinimum = 4096, columnMinimum = 16, depthMinimum = 32;
/// 4-bit weights have a scale for each run of this many terms.
static constexpr int64_t blockSize = 32;
/// Two such weights times two unsigned bytes fit in 16 bits, which CPUs without VNNI need for
/// speed.
static constexpr int64_t byteHighest = 63;

static bool isLargeConstant(Value tensor) {
  auto type = cast<ShapedType>(tensor.getType());
  return type.getElementType().isF32() && type.hasStaticShape() &&
         type.getNumElements() >= elementMinimum && dependsOnConstantsAlone(tensor);
}

/// Rounds to bytes, with one scale for all that `layout` does not tell apart.
static Value roundToBytes(ImplicitLocOpBuilder &b, const Term &weights, AffineMap layout,
                          int64_t highest) {
  Term scale = emitSymmetricScale(b, weights, layout, highest);
  return emitDequantization(b, emitQuantization(b, weights, scale, -highest, highest), scale)
      .tensor;
}

/// Rounds to 4 bits, in blocks along `axis`. Each block's largest weight becomes -8.
static Value roundToNibbles(ImplicitLocOpBuilder &b, Value weights, int64_t axis) {
  auto type = cast<ShapedType>(weights.getType());
  SmallVector<int64_t> shape(type.getShape());
  shape[axis] /= blockSize;
  shape.insert(shape.begin() + axis + 1, blockSize);
  auto groups = llvm::map_to_vector(llvm::seq(type.getRank()), [&](int64_t own) {
    return own == axis ? ReassociationIndices{own, own + 1}
                       : ReassociationIndices{own + (own > axis)};
  });
  Term blocks =
      Term::ofTensor(tensor::ExpandShapeOp::create(b, type.clone(shape), weights, groups));
  Term extreme = reduceTerms(b, blocks, blocks.map.dropResult(axis + 1), b.getF32FloatAttr(0),
                             [](auto in) { return select(abs(in[0]) > abs(in[1]), in[0], in[1]); });
  Term scale = mapTerms(b, extreme, [](auto in) { return in[0] / -8; });
  Term rounded =
      emitDequantization(b, emitQuantization(b, blocks, scale, -8, 7), scale, /*bits=*/4);
  return tensor::CollapseShapeOp::create(b, rounded.tensor, groups);
}

static void quantizeProduct(GenericOp op, int64_t bits) {
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  Term weights = Term::ofOperand(op->getOpOperand(1));
  if (!isContraction(op) || !weights.map.isProjectedPermutation() ||
      getStaticTrips(op, getFreeLoops(op, 1)) < columnMinimum ||
      getStaticTrips(op, reductions) < depthMinimum)
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  op->setAttr(roundsActivationsName, b.getUnitAttr());
  Value source = weights.tensor;
  while (isReshape(source.getDefiningOp()) || source.getDefiningOp<linalg::TransposeOp>())
    source = source.getDefiningOp()->getOperand(0);
  if (Quantized::isDequantized(source))
    return;
  if (bits == 4 && reductions.size() == 1 && getStaticTrips(op, reductions) % blockSize == 0) {
    int64_t axis = *weights.map.getResultPosition(b.getAffineDimExpr(reductions[0]));
    return op->setOperand(1, roundToNibbles(b, weights.tensor, axis));
  }
  Term whole = Term::ofTensor(weights.tensor);
  AffineMap columns = filterResults(whole.map, [&](AffineExpr axis) {
    unsigned loop = weights.map.getDimPosition(cast<AffineDimExpr>(axis).getPosition());
    return !llvm::is_contained(reductions, loop);
  });
  op->setOperand(1, roundToBytes(b, whole, columns, byteHighest));
}

/// Whether `op` reads a row of a table of embeddings: its last index follows a loop.
static bool isEmbedding(tensor::ExtractOp op) {
  constexpr int64_t rowMinimum = 1024;
  ArrayRef<int64_t> shape = op.getTensor().getType().getShape();
  return shape.size() == 2 && shape[0] >= rowMinimum && shape[1] >= depthMinimum &&
         op.getIndices()[1].getDefiningOp<linalg::IndexOp>() && isLargeConstant(op.getTensor()) &&
         !Quantized::isDequantized(op.getTensor());
}

static void quantizeTable(tensor::ExtractOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op->getParentOfType<GenericOp>());
  Term table = Term::ofTensor(op.getTensor());
  op.getTensorMutable().assign(roundToBytes(b, table, table.map.dropResult(1), INT8_MAX));
}

namespace {
struct QuantizeWeightsPass : tensorc::impl::QuantizeWeightsPassBase<QuantizeWeightsPass> {
  void runOnOperation() override {
    auto bits = getOperation()->getParentOp()->getAttrOfType<IntegerAttr>(weightBitsName);
    if (!bits)
      return;
    IRRewriter rewriter(&getContext());
    for (linalg::LinalgOp op : collect<linalg::LinalgOp>(getOperation())) {
      Blame blame(op.getLoc());
      for (tensor::ExtractOp extract : op.getBlock()->getOps<tensor::ExtractOp>())
        if (isEmbedding(extract))
          quantizeTable(extract);
      if (op.getNumReductionLoops() != 0 && op.getNumDpsInputs() == 2 &&
          op.payloadUsesValueFromOperand(op.getDpsInputOperand(1)) &&
          isLargeConstant(op.getDpsInputs()[1]) && !dependsOnConstantsAlone(op.getDpsInputs()[0]))
        quantizeProduct(generalize(rewriter, op), bits.getInt());
    }
  }
};
} // namespace
