#include "frontends/Builder/Math/Quantize.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Core/HalfFloats.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Math/Gguf.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

Quantized readQuantized(Node &node, size_t first) {
  return {node.input(first), {node.input(first + 1), node.optionalInput(first + 2)}};
}

static Quantization readQuantization(Node &node) {
  return {node.input(1), node.optionalInput(2), node.integer("axis", 1),
          node.integer("block_size", 0)};
}

static FailureOr<Tensor> importQuantizeLinear(Node &node, Builder &b) {
  Type byte = b.getIntegerType(8, /*isSigned=*/false);
  FailureOr<Type> type =
      node.type("output_dtype", node.hasInput(2) ? node.input(2).elementType : byte);
  FailureOr<Type> precision = node.integer("precision", 0) ? node.type("precision") : Type();
  if (b.hasFailed())
    return failure();
  if (isBool(*type) || type->getIntOrFloatBitWidth() > (isFloat(*type) ? 8 : 16))
    return b.error("cannot quantise to " + getTypeName(*type));
  return quantize(b, node.input(0), readQuantization(node), *type,
                  {.saturate = node.flag("saturate", true), .precision = *precision});
}

static FailureOr<Tensor> importDequantizeLinear(Node &node, Builder &b) {
  FailureOr<Type> type = node.type("output_dtype", node.input(1).elementType);
  if (failed(type))
    return failure();
  if (!isFloat(*type))
    return b.error("cannot dequantise to " + getTypeName(*type));
  return dequantize(b, node.input(0), readQuantization(node), *type);
}

static FailureOr<Tensor> importDequantizePacked(Node &node, Builder &b) {
  FailureOr<Type> type = node.type("output_dtype", b.getF32Type());
  if (failed(type))
    return failure();
  if (!isFloat(*type) || isNarrow(*type))
    return b.error("cannot dequantise to " + getTypeName(*type));
  StringRef format = node.string("format");
  if (!format.consume_front("gguf:"))
    return b.error("the format '" + format + "' is not supported");
  FailureOr<Tensor> decoded =
      dequantizeGguf(b, node.input(0), format, Shape(ArrayRef(node.integers("shape"))));
  if (failed(decoded))
    return failure();
  return castElements(b, *decoded, *type);
}

static FailureOr<Tensors> importDynamicQuantizeLinear(Node &node, Builder &b) {
  FailureOr<Quantized> result = quantizeByRange(b, node.input(0));
  if (failed(result))
    return failure();
  return Tensors{result->values, result->quantization.scale, *result->quantization.zeroPoint};
}

/// An operand of an op that takes both operands and then both zero points, and no scales.
static Quantized readUnscaled(Node &node, size_t index) {
  return {node.input(index), {.zeroPoint = node.optionalInput(index + 2)}};
}

static FailureOr<Tensor> importMatMulInteger(Node &node, Builder &b) {
  return integerMatmul(b, readUnscaled(node, 0), readUnscaled(node, 1));
}

static FailureOr<Tensor> importConvInteger(Node &node, Builder &b) {
  return integerConv(b, readUnscaled(node, 0), readUnscaled(node, 1),
                     readConvOptions(node, b, 1, 4));
}

static FailureOr<Tensor> importQLinearMatMul(Node &node, Builder &b) {
  Quantized lhs = readQuantized(node, 0);
  Quantized rhs = readQuantized(node, 3);
  FailureOr<Tensor> sums = integerMatmul(b, lhs, rhs);
  if (failed(sums))
    return failure();
  if (!isInteger(node.input(7).elementType))
    return b.error("quantised products of " + getTypeName(node.input(7).elementType) +
                   " are not supported");
  return requantize(b, *sums, getProductScale(b, lhs, rhs), node.input(6), node.input(7));
}

static FailureOr<Tensor> importQLinearConv(Node &node, Builder &b) {
  Quantized x = readQuantized(node, 0);
  Quantized weights = readQuantized(node, 3);
  int64_t last = x.values.getRank() - 1;
  bool channelsLast = node.flag("channels_last", false) && last > 1;
  if (channelsLast)
    x.values = moveAxis(b, x.values, last, 1);
  FailureOr<Tensor> sums = integerConv(b, x, weights, readConvOptions(node, b, 3, 8));
  if (failed(sums))
    return failure();
  Tensor scale = getProductScale(b, x, weights);
  scale = alignToAxis(b, reshape(b, scale, {scale.getElementCount()}), 1, sums->getRank());
  Tensor result = requantize(b, *sums, scale, node.input(6), node.input(7));
  return channelsLast ? moveAxis(b, result, 1, last) : result;
}

void addQuantizeOps(OpTable &ops) {
  ops.add("QuantizeLinear", {.since = 10}, importQuantizeLinear);
  ops.add("DequantizeLinear", {.since = 10}, importDequantizeLinear);
  ops.add("DequantizePacked", {.since = 29}, importDequantizePacked);
  ops.add("DynamicQuantizeLinear", {.since = 11}, importDynamicQuantizeLinear);
  ops.add("MatMulInteger", {.since = 10}, importMatMulInteger);
  ops.add("ConvInteger", {.since = 10}, importConvInteger);
  ops.add("QLinearMatMul", {.since = 10}, importQLinearMatMul);
  ops.add("QLinearConv", {.since = 10}, importQLinearConv);
  ops.add("QLinearConv", microsoftOp(8, "q f q q f q f q i1"), importQLinearConv);
  ops.add("QuantizeLinear", microsoftOp(2, 3), importQuantizeLinear);
  ops.add("DequantizeLinear", microsoftOp(2, 3), importDequantizeLinear);
}

} // namespace tensorc
