// The ops that ONNX Runtime's quantisation tools write.

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/Pool.h"
#include "frontends/Builder/Math/Elementwise.h"
#include "frontends/Builder/Math/Matmul.h"
#include "frontends/Builder/Math/Quantize.h"
#include "frontends/Builder/Math/Reduce.h"
#include "frontends/Builder/Math/WeightFormats.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static PackedBlocks readPacking(Node &node, size_t values, size_t scales, int64_t blockSize) {
  return {node.input(values), node.input(scales), node.optionalInput(scales + 1),
          node.integer("bits", 4), blockSize};
}

static FailureOr<Tensor> importMatMulNBits(Node &node, Builder &b) {
  // Level 4 asks for activations in bytes. Those below it permit less accuracy than f32 gives.
  bool mayRound = node.integer("accuracy_level", 0) == 4;
  int64_t columns = node.integer("N");
  int64_t depth = node.integer("K");
  PackedBlocks packed = readPacking(node, 1, 2, node.integer("block_size"));
  if (columns < 1 || depth < 1)
    return b.error("'N' and 'K' must be positive");
  // Older files give the parameters flat.
  auto toRows = [&](Tensor &x) {
    x = reshape(b, x, {columns, floorDiv(x.getElementCount(), columns)});
  };
  toRows(packed.bytes);
  toRows(packed.scales);
  if (packed.zeroPoints)
    toRows(*packed.zeroPoints);
  Tensor x = node.input(0);
  if (node.hasInput(4) && failed(applyGroupIndices(b, node.input(4), x, packed)))
    return failure();
  FailureOr<Tensor> weights =
      dequantizePacked(b, packed, getComputeType(node.input(0).elementType));
  if (failed(weights))
    return failure();
  b.require(le(depth, weights->shape[1]), "'K' is {0}, but the weights have {1} rows",
            {depth, weights->shape[1]});
  if (b.hasFailed())
    return failure();
  FailureOr<Tensor> product = matmul(b, widen(b, x), narrow(b, *weights, 1, 0, depth),
                                     {.transposeRhs = true, .mayRoundLhs = mayRound});
  if (failed(product))
    return failure();
  if (node.hasInput(5))
    product = map(b, *product, node.input(5), std::plus<>());
  return convert(b, *product, node.input(0).elementType);
}

static FailureOr<Tensor> importMatMulBnb4(Node &node, Builder &b) {
  node.ignore("training_mode");
  int64_t format = node.integer("quant_type");
  if (format != 0 && format != 1)
    return b.error("'quant_type' is " + Twine(format) + ", but must be 0 for FP4 or 1 for NF4");
  FailureOr<Tensor> weights = dequantizeCodes(
      b, node.input(1), node.input(2), format ? Codebook::NormalFloat4 : Codebook::Float4,
      node.integer("block_size"), node.integer("N"), node.integer("K"));
  if (failed(weights))
    return failure();
  return matmul(
      b, widen(b, node.input(0)), *weights,
      {.transposeRhs = node.flag("transB", true), .resultType = node.input(0).elementType});
}

/// Only the gathered rows are expanded.
static FailureOr<Tensor> importGatherBlockQuantized(Node &node, Builder &b) {
  PackedBlocks table = readPacking(node, 0, 2, node.integer("block_size", 128));
  int64_t rank = table.bytes.getRank();
  FailureOr<int64_t> gathered = node.axis("gather_axis", 0, rank);
  FailureOr<int64_t> blocked = node.axis("quantize_axis", 1, rank);
  if (b.hasFailed())
    return failure();
  if (table.scales.getRank() != rank)
    return b.error("the scales need the rank of the data, but have shape " +
                   toString(table.scales.shape));
  bool isPacked = table.bytes.elementType.isUnsignedInteger(8);
  if (*gathered == *blocked || (isPacked && *blocked != rank - 1))
    return b.error(
        "blocks along the gathered axis, or of bytes along any but the last, are not supported");
  // An index out of range gets a scale of 0, and so gives zeros.
  const Tensor &indices = node.input(1);
  Tensor clamped = map(b, indices, [&](const Scalar &index) {
    return wrapIndex(index, table.bytes.shape[*gathered]);
  });
  auto take = [&](Tensor &x) { x = gather(b, x, clamped, *gathered).value_or(x); };
  take(table.bytes);
  table.scales = gatherOrZero(b, table.scales, indices, *gathered, 0).value_or(table.scales);
  if (table.zeroPoints)
    take(*table.zeroPoints);
  if (b.hasFailed())
    return failure();
  if (isPacked)
    return dequantizePacked(b, table, table.scales.elementType);
  int64_t axis = *blocked > *gathered ? *blocked - rank : *blocked;
  return dequantize(b, table.bytes, {table.scales, table.zeroPoints, axis, table.blockSize},
                    table.scales.elementType);
}

/// ONNX Runtime's fusion may put either scale first, so both broadcast to the product as they are.
static FailureOr<Tensor> importMatMulIntegerToFloat(Node &node, Builder &b) {
  return dequantizedMatmul(b, {node.input(0), {node.input(2), node.optionalInput(4)}},
                           {node.input(1), {node.input(3), node.optionalInput(5)}},
                           node.optionalInput(6));
}

static FailureOr<Tensor> importDynamicQuantizeMatMul(Node &node, Builder &b) {
  FailureOr<Quantized> lhs = quantizeByRange(b, node.input(0));
  if (failed(lhs))
    return failure();
  return dequantizedMatmul(b, *lhs, readQuantized(node, 1), node.optionalInput(4));
}

static FailureOr<Tensor> importQGemm(Node &node, Builder &b) {
  enum Input : uint8_t { Bias = 6, Scale, ZeroPoint };
  auto read = [&](size_t first, StringRef transposed) {
    Quantized x = readQuantized(node, first);
    if (node.flag(transposed, false))
      x.values = transpose(b, x.values, {1, 0});
    return x;
  };
  Quantized lhs = read(0, "transA");
  Quantized rhs = read(3, "transB");
  FailureOr<Tensor> sums = integerMatmul(b, lhs, rhs);
  if (failed(sums))
    return failure();
  if (node.hasInput(Bias))
    sums = map(b, *sums, node.input(Bias), std::plus<>());
  double alpha = node.real("alpha", 1);
  Tensor scale = map(b, getProductScale(b, lhs, rhs), [&](const Scalar &x) { return x * alpha; });
  if (node.hasInput(Scale) && node.hasInput(ZeroPoint))
    return requantize(b, *sums, scale, node.input(Scale), node.input(ZeroPoint));
  if (node.hasInput(Scale))
    scale = map(b, scale, node.input(Scale), std::divides<>());
  return map(b, scale, *sums, std::multiplies<>());
}

using RealOp = function_ref<FailureOr<Tensor>(ArrayRef<Tensor>)>;

/// An op on the real values of the operands that start at `firsts`, quantised by the scale at
/// `result` and the zero point after it.
static FailureOr<Tensor> importOnReals(Node &node, Builder &b, ArrayRef<size_t> firsts,
                                       size_t result, RealOp op) {
  if (!node.hasInput(result) || !llvm::all_of(firsts, [&](size_t first) {
        return node.hasInput(first) && node.hasInput(first + 1) &&
               node.input(first).elementType.isInteger(8);
      }))
    return b.error("needs operands of 8-bit integers, and a scale for each and for the result");
  Tensors reals;
  for (size_t first : firsts) {
    Quantized x = readQuantized(node, first);
    reals.push_back(dequantize(b, x.values, x.quantization, b.getF32Type()).value_or(x.values));
  }
  FailureOr<Tensor> real = b.hasFailed() ? FailureOr<Tensor>() : op(reals);
  if (failed(real))
    return failure();
  return quantize(b, *real, {node.input(result), node.optionalInput(result + 1)},
                  node.input(firsts[0]).elementType);
}

template <typename Operator>
static FailureOr<Tensor> importQLinearBinary(Node &node, Builder &b) {
  return importOnReals(node, b, {0, 3}, 6, [&](auto x) { return map(b, x[0], x[1], Operator()); });
}

static FailureOr<Tensor> importQLinearSigmoid(Node &node, Builder &b) {
  return importOnReals(node, b, size_t{0}, 3, [&](auto x) { return map(b, x[0], sigmoid); });
}

static FailureOr<Tensor> importQLinearLeakyRelu(Node &node, Builder &b) {
  double alpha = node.real("alpha", 0.01);
  return importOnReals(node, b, size_t{0}, 3, [&](auto x) {
    return map(b, x[0], [&](const Scalar &element) { return leakyRelu(element, alpha); });
  });
}

static FailureOr<Tensor> importQLinearWhere(Node &node, Builder &b) {
  return importOnReals(node, b, {1, 4}, 7, [&](auto x) {
    return map(b, {node.input(0), x[0], x[1]}, x[0].elementType,
               [](auto in) { return select(in[0], in[1], in[2]); });
  });
}

static FailureOr<Tensor> importQLinearConcat(Node &node, Builder &b) {
  SmallVector<size_t> firsts;
  for (size_t first = 2; first < node.getInputCount(); first += 3)
    firsts.push_back(first);
  return importOnReals(node, b, firsts, 0,
                       [&](auto parts) { return concat(b, parts, node.integer("axis")); });
}

static FailureOr<Tensor> importQLinearSoftmax(Node &node, Builder &b) {
  FailureOr<int64_t> axis = node.axis("axis", -1, node.input(0).getRank());
  if (failed(axis))
    return failure();
  return importOnReals(node, b, size_t{0}, 3, [&](auto x) {
    if (node.integer("opset") >= 13)
      return softmax(b, x[0], *axis);
    return reshape(b, softmax(b, flatten(b, x[0], *axis), 1), x[0].shape);
  });
}

/// With no kernel, the pool is global.
static FailureOr<Tensor> importQLinearAveragePool(Node &node, Builder &b) {
  int64_t last = node.input(0).getRank() - 1;
  if (last < 2)
    return b.error("needs an image, but the input has shape " + toString(node.input(0).shape));
  int64_t channels = node.flag("channels_last", false) ? last : 1;
  return importOnReals(node, b, size_t{0}, 3, [&](auto x) -> FailureOr<Tensor> {
    Tensor image = moveAxis(b, x[0], channels, 1);
    if (!node.has("kernel_shape"))
      return moveAxis(b,
                      reduce(b, image, Reduction::Mean,
                             llvm::to_vector(llvm::seq<int64_t>(2, last + 1)), /*keepDims=*/true),
                      1, channels);
    FailureOr<WindowPlacement> window = readPoolWindow(node, b, image);
    if (failed(window))
      return failure();
    // Unlike AveragePool, this counts what `ceil_mode` adds as padding.
    window->padOverhang();
    return moveAxis(b, averagePool(b, image, *window, node.flag("count_include_pad", false)), 1,
                    channels);
  });
}

void addMicrosoftQuantizedOps(OpTable &ops) {
  ops.add("MatMulNBits", microsoftOp(3, "f q f . i1 f", {{"weight_prepacked", 0}}),
          importMatMulNBits);
  ops.add("MatMulBnb4", microsoftOp(3, "T q T"), importMatMulBnb4);
  ops.add("GatherBlockQuantized", microsoftOp(3, ". i f ."), importGatherBlockQuantized);
  ops.add("MatMulIntegerToFloat", microsoftOp(4, 7), importMatMulIntegerToFloat);
  ops.add("DynamicQuantizeMatMul", microsoftOp(3, 5), importDynamicQuantizeMatMul);
  ops.add("QGemm", microsoftOp(6, 9), importQGemm);
  ops.add("QLinearAdd", microsoftOp(2, 8), importQLinearBinary<std::plus<>>);
  ops.add("QLinearMul", microsoftOp(2, 8), importQLinearBinary<std::multiplies<>>);
  ops.add("QLinearSigmoid", microsoftOp(2, 5), importQLinearSigmoid);
  ops.add("QLinearLeakyRelu", microsoftOp(2, 5), importQLinearLeakyRelu);
  ops.add("QLinearWhere", microsoftOp(9, 9), importQLinearWhere);
  ops.add("QLinearConcat", microsoftOp(4, SIZE_MAX), importQLinearConcat);
  ops.add("QLinearSoftmax", microsoftOp(2, 5), importQLinearSoftmax);
  ops.add("QLinearAveragePool", microsoftOp(2, 5), importQLinearAveragePool);
  ops.add("QLinearGlobalAveragePool", microsoftOp(5, 5), importQLinearAveragePool);
}

} // namespace tensorc
