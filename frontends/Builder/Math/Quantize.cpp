#include "frontends/Builder/Math/Quantize.h"

#include "compiler/Fold/Evaluator.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Core/NarrowTypes.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Matmul.h"
#include "frontends/Builder/Math/Reduce.h"
#include "mlir/IR/Matchers.h"

namespace tensorc {

static bool isSingle(const Tensor &parameter) { return parameter.getElementCount() == 1; }

/// Makes a parameter that has an entry for each block broadcast to `view`. That is the tensor's
/// shape, with `axis` split into blocks and their elements if they are all whole.
static FailureOr<Tensor> alignBlocks(Builder &b, const Tensor &parameter, const Tensor &x,
                                     ArrayRef<Dim> view, int64_t axis, int64_t blockSize) {
  if (parameter.getRank() != x.getRank())
    return b.error("blocked scales and zero points need the rank of the data, but have shape " +
                   toString(parameter.shape));
  b.requireEqual(parameter.shape[axis], ceilDiv(x.shape[axis], blockSize),
                 "the numbers of scales and of blocks");
  if (view.size() != x.shape.size())
    return unsqueeze(b, parameter, {axis + 1});
  Shape shape = parameter.shape;
  shape[axis] = x.shape[axis];
  return generate(b, shape, parameter.elementType, [&](auto at) {
    Scalars source(at);
    source[axis] = at[axis] / blockSize;
    return b.extract(parameter, source);
  });
}

/// An elementwise op whose `body` gets an element, its scale, and its zero point if there is one.
static FailureOr<Tensor> mapWithParameters(Builder &b, const Tensor &x,
                                           const Quantization &quantization, Type elementType,
                                           ElementBody body) {
  Tensors parameters = {quantization.scale};
  if (quantization.zeroPoint)
    parameters.push_back(*quantization.zeroPoint);
  FailureOr<int64_t> axis = llvm::all_of(parameters, isSingle)
                                ? FailureOr<int64_t>(0)
                                : b.normalizeAxis(quantization.axis, x.getRank());
  if (failed(axis))
    return failure();
  int64_t blockSize = quantization.blockSize;
  Shape view = x.shape;
  if (blockSize > 0 && !llvm::all_of(parameters, isSingle) &&
      b.proves(eq(mod(x.shape[*axis], blockSize), 0))) {
    view[*axis] = floorDiv(x.shape[*axis], blockSize);
    view.insert(view.begin() + *axis + 1, blockSize);
  }

  SmallVector<Access, 3> inputs = {reshape(b, x, view)};
  for (const Tensor &parameter : parameters) {
    FailureOr<Tensor> aligned = parameter;
    if (isSingle(parameter))
      aligned = reshape(b, parameter, {});
    else if (blockSize > 0)
      aligned = alignBlocks(b, parameter, x, view, *axis, blockSize);
    else if (parameter.getRank() == 1)
      aligned = alignToAxis(b, parameter, *axis, x.getRank());
    else
      return b.error("scales or zero points of shape " + toString(parameter.shape) +
                     " need a positive block size");
    if (failed(aligned))
      return failure();
    BroadcastSource source = prepareBroadcast(b, *aligned, view);
    inputs.emplace_back(source.tensor, source.axes);
  }
  if (b.hasFailed())
    return failure();
  return reshape(
      b, generateWith(b, inputs, view, elementType, [&](auto in, auto) { return body(in); }),
      x.shape);
}

/// Rounds a real number of steps, moves it by the zero point, and clamps it to an integer type,
/// or to the first so many `levels` of it.
static Scalar roundToInteger(const Scalar &steps, const Scalar &zeroPoint, Type type,
                             std::optional<int64_t> levels = std::nullopt) {
  Builder &b = steps.getBuilder();
  int64_t range = int64_t{1} << type.getIntOrFloatBitWidth();
  int64_t lowest = isUnsigned(type) ? 0 : -range / 2;
  Scalar moved = roundEven(steps) + b.scalar(zeroPoint, steps.getType());
  // NaN goes to the lower bound, as in ONNX Runtime. The conversion then needs no guard.
  Scalar clamped = b.apply<arith::MinNumFOp>(b.apply<arith::MaxNumFOp>(moved, Scalar(lowest)),
                                             Scalar(lowest + levels.value_or(range) - 1));
  return Scalar(b, b.createOrFold<arith::FPToSIOp>(b.getLoc(), b.getI32Type(), clamped.getValue()))
      .to(type);
}

FailureOr<Tensor> quantize(Builder &b, const Tensor &x, const Quantization &quantization,
                           Type elementType, const QuantizeOptions &options) {
  Type real = x.elementType.isF64() ? x.elementType : b.getF32Type();
  Type precision = options.precision ? options.precision : real;
  return mapWithParameters(b, x, quantization, elementType, [&](auto in) {
    Scalar steps = (in[0].to(precision) / in[1].to(precision)).to(precision).to(real);
    Scalar zeroPoint = in.size() > 2 ? in[2].to(real) : Scalar(0);
    if (!isFloat(elementType))
      return roundToInteger(steps, zeroPoint, elementType);
    return encodeNarrow(in.size() > 2 ? steps + zeroPoint : steps, elementType, {options.saturate});
  });
}

FailureOr<Tensor> dequantize(Builder &b, const Tensor &x, const Quantization &quantization,
                             Type elementType) {
  Type real = getComputeType(elementType);
  return mapWithParameters(b, x, quantization, elementType, [&](auto in) {
    Scalar steps = in.size() > 2 ? in[0].to(real) - in[2].to(real) : in[0].to(real);
    return steps * in[1].to(real);
  });
}

/// Whether `low` and `high` are constants, with a finite and positive distance everywhere.
static bool isRising(Builder &b, const Tensor &low, const Tensor &high) {
  Tensor falls = map(b, {low, high}, b.getI1Type(), [](auto in) {
    Scalar range = in[1] - in[0];
    return !((range > 0) & (range < INFINITY));
  });
  auto axes = llvm::to_vector(llvm::seq(falls.getRank()));
  Tensor any =
      reduce(b, convert(b, falls, b.getF32Type()), Reduction::Sum, axes, /*keepDims=*/false);
  TypedAttr count = evaluateConstant(any.value);
  return count && matchPattern(count, m_AnyZeroFloat());
}

std::optional<Tensor> fakeQuantizeThroughBytes(Builder &b, const Tensor &x, ArrayRef<Tensor> bounds,
                                               int64_t levels) {
  Type f32 = b.getF32Type(), byte = b.getIntegerType(8, /*isSigned=*/false);
  if (levels > UINT8_MAX + 1 || x.elementType != f32 || !isRising(b, bounds[0], bounds[1]) ||
      !isRising(b, bounds[2], bounds[3]))
    return std::nullopt;
  Tensor bytes =
      map(b, {x, bounds[0], map(b, bounds[1], bounds[0], std::minus<>())}, byte, [&](auto in) {
        return roundToInteger((in[0] - in[1]) / in[2] * (levels - 1), 0, byte, levels);
      });
  Tensor scale =
      map(b, {bounds[2], bounds[3]}, f32, [&](auto in) { return (in[1] - in[0]) / (levels - 1); });
  Tensor zero = map(b, {bounds[2], scale}, f32, [](auto in) { return -in[0] / in[1]; });
  return map(b, {bytes, zero, scale}, f32,
             [&](auto in) { return (in[0].to(f32) - in[1]) * in[2]; });
}

FailureOr<Quantized> quantizeByRange(Builder &b, const Tensor &x) {
  Type byte = b.getIntegerType(8, /*isSigned=*/false);
  Tensor wide = widen(b, x);
  auto zero = [&] { return b.full({}, wide.elementType, 0); };
  Tensors range = generic(b, {wide}, {zero(), zero()},
                          [](auto e, auto) { return Scalars{min(e[1], e[0]), max(e[2], e[0])}; });
  const Tensor &low = range[0];
  Tensor scale = map(b, range[1], low, [](const Scalar &greatest, const Scalar &least) {
    return select(greatest == least, 1, (greatest - least) / UINT8_MAX);
  });
  Tensor zeroPoint =
      map(b, {low, scale}, byte, [&](auto in) { return roundToInteger(-in[0] / in[1], 0, byte); });
  Quantization quantization{scale, zeroPoint};
  FailureOr<Tensor> values = quantize(b, x, quantization, byte);
  if (failed(values))
    return failure();
  return Quantized{*values, quantization};
}

/// Makes a parameter broadcast to a tensor, along the axis that has `trailing` axes after it if it
/// is a vector.
static Tensor alignParameter(Builder &b, const Tensor &parameter, int64_t trailing) {
  if (isSingle(parameter))
    return reshape(b, parameter, {});
  return parameter.getRank() == 1 ? alignToAxis(b, parameter, 0, trailing + 1) : parameter;
}

/// Differences of bytes fit in `i16`.
static Tensor subtractZeroPoint(Builder &b, const Quantized &x, int64_t trailing) {
  Type i16 = b.getI16Type();
  if (!x.quantization.zeroPoint)
    return convert(b, x.values, i16);
  return map(b, {x.values, alignParameter(b, *x.quantization.zeroPoint, trailing)}, i16,
             [&](auto in) { return in[0].to(i16) - in[1].to(i16); });
}

static LogicalResult requireIntegers(Builder &b, const Quantized &lhs, const Quantized &rhs) {
  for (Type type : {lhs.values.elementType, rhs.values.elementType})
    if (!type.isInteger(8))
      return b.error("quantised products of " + getTypeName(type) + " are not supported");
  return success();
}

FailureOr<Tensor> integerMatmul(Builder &b, const Quantized &lhs, const Quantized &rhs) {
  if (failed(requireIntegers(b, lhs, rhs)))
    return failure();
  Tensor rows = subtractZeroPoint(b, lhs, 1);
  return matmul(b, rows, subtractZeroPoint(b, rhs, 0), {.resultType = b.getI32Type()});
}

FailureOr<Tensor> integerConv(Builder &b, const Quantized &x, const Quantized &weights,
                              const ConvOptions &options) {
  if (failed(requireIntegers(b, x, weights)))
    return failure();
  if (x.quantization.zeroPoint && !isSingle(*x.quantization.zeroPoint))
    return b.error("the input must have a single zero point");
  Tensor image = subtractZeroPoint(b, x, 0);
  int64_t trailing = std::max<int64_t>(weights.values.getRank() - 1, 0);
  return conv(b, image, subtractZeroPoint(b, weights, trailing),
              {options.window, options.groups, options.bias, b.getI32Type()});
}

/// A vector of scales of `rhs` is along the columns, and one of `lhs` has `trailing` axes after it.
static Tensor multiplyScales(Builder &b, const Quantized &lhs, const Quantized &rhs,
                             int64_t trailing) {
  Type f32 = b.getF32Type();
  return map(b,
             {alignParameter(b, lhs.quantization.scale, trailing),
              alignParameter(b, rhs.quantization.scale, 0)},
             f32, [&](auto in) { return in[0].to(f32) * in[1].to(f32); });
}

Tensor getProductScale(Builder &b, const Quantized &lhs, const Quantized &rhs) {
  return multiplyScales(b, lhs, rhs, /*trailing=*/1);
}

Tensor requantize(Builder &b, const Tensor &sums, const Tensor &sumScale, const Tensor &scale,
                  const Tensor &zeroPoint) {
  Type f32 = b.getF32Type();
  Tensor factor = map(b, {sumScale, alignParameter(b, scale, 1)}, f32,
                      [&](auto in) { return in[0].to(f32) / in[1].to(f32); });
  return map(
      b, {sums, factor, alignParameter(b, zeroPoint, 1)}, zeroPoint.elementType,
      [&](auto in) { return roundToInteger(in[0].to(f32) * in[1], in[2], zeroPoint.elementType); });
}

FailureOr<Tensor> dequantizedMatmul(Builder &b, const Quantized &lhs, const Quantized &rhs,
                                    const std::optional<Tensor> &bias) {
  FailureOr<Tensor> sums = integerMatmul(b, lhs, rhs);
  if (failed(sums))
    return failure();
  Tensor product = map(b, multiplyScales(b, lhs, rhs, /*trailing=*/0), *sums, std::multiplies<>());
  if (bias)
    product = map(b, product, *bias, std::plus<>());
  return convert(b, product, lhs.quantization.scale.elementType);
}

static Tensor unpackBits(Builder &b, const Tensor &bytes, int64_t bits) {
  if (bits == 8)
    return bytes;
  Type byte = b.getIntegerType(8, /*isSigned=*/false);
  Shape split = bytes.shape;
  split.push_back(8 / bits);
  Tensor fields = generateWith(
      b, {bytes}, split, b.getIntegerType(4, /*isSigned=*/false), [&](auto packed, auto at) {
        return (packed[0].bitcast(byte) >> (at.back() * bits).to(byte)) & ((1 << bits) - 1);
      });
  Shape shape = bytes.shape;
  shape.back() = shape.back() * split.back();
  return reshape(b, fields, shape);
}

FailureOr<Tensor> dequantizePacked(Builder &b, const PackedBlocks &packed, Type elementType) {
  if (!llvm::is_contained({2, 4, 8}, packed.bits))
    return b.error("weights of " + Twine(packed.bits) + " bits are not supported");
  int64_t rank = packed.bytes.getRank();
  Tensor zeroPoints = packed.zeroPoints.value_or(packed.scales);
  if (!packed.bytes.elementType.isUnsignedInteger(8) || !isFloat(elementType) ||
      packed.blockSize < 1 || rank == 0 || packed.scales.getRank() != rank ||
      zeroPoints.getRank() != rank)
    return b.error("needs bytes, a positive block size, and float parameters of the bytes' rank");

  if (!packed.zeroPoints) {
    zeroPoints = b.fromScalars({}, b.getF32Type(), {1 << (packed.bits - 1)});
  } else if (zeroPoints.elementType.isUnsignedInteger(8)) {
    // The last byte may be only partly used.
    zeroPoints = unpackBits(b, zeroPoints, packed.bits);
    zeroPoints = narrow(b, zeroPoints, rank - 1, 0,
                        min(zeroPoints.shape.back(), packed.scales.shape.back()));
  }
  return dequantize(b, unpackBits(b, packed.bytes, packed.bits),
                    {packed.scales, zeroPoints, -1, packed.blockSize}, elementType);
}

} // namespace tensorc
