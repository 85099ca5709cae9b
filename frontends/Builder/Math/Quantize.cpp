#include "frontends/Builder/Math/Quantize.h"

#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Core/NarrowTypes.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Matmul.h"
#include "frontends/Builder/Math/Reduce.h"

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

/// Rounds a real number of steps, moves it by the zero point, and clamps it to an integer type.
static Scalar roundToInteger(const Scalar &steps, const Scalar &zeroPoint, Type type) {
  Builder &b = steps.getBuilder();
  int64_t range = int64_t{1} << type.getIntOrFloatBitWidth();
  int64_t lowest = isUnsigned(type) ? 0 : -range / 2;
  Scalar moved = roundEven(steps) + b.scalar(zeroPoint, steps.getType());
  return clamp(moved, lowest, lowest + range - 1).to(b.getI32Type()).to(type);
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
  FailureOr<Tensor> result = mapWithParameters(b, x, quantization, elementType, [&](auto in) {
    Scalar steps = in.size() > 2 ? in[0].to(real) - in[2].to(real) : in[0].to(real);
    return steps * in[1].to(real);
  });
  if (succeeded(result))
    b.setQuantizedSource(*result, std::make_shared<Quantized>(Quantized{x, quantization}));
  return result;
}

FailureOr<Quantized> quantizeByRange(Builder &b, const Tensor &x) {
  Type byte = b.getIntegerType(8, /*isSigned=*/false);
  auto axes = llvm::to_vector(llvm::seq(x.getRank()));
  Tensor wide = widen(b, x);
  Tensor low = map(b, reduce(b, wide, Reduction::Min, axes, /*keepDims=*/false),
                   [](const Scalar &least) { return min(least, 0); });
  Tensor scale = map(b, reduce(b, wide, Reduction::Max, axes, /*keepDims=*/false), low,
                     [](const Scalar &greatest, const Scalar &least) {
                       Scalar range = max(greatest, 0) - least;
                       return select(range == 0, 1, range / UINT8_MAX);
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

/// Differences of bytes fit in `i16`, which processors multiply and add in pairs.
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

/// Whether `x` is bytes whose parameters vary at most along `axis`.
static bool isBytesScaledAlong(const Quantized *x, std::optional<int64_t> axis) {
  if (!x || !x->values.elementType.isInteger(8))
    return false;
  const Quantization &parameters = x->quantization;
  if (isSingle(parameters.scale) && isSingle(parameters.zeroPoint.value_or(parameters.scale)))
    return true;
  return parameters.blockSize == 0 && axis &&
         (parameters.axis == *axis || parameters.axis == *axis - x->values.getRank());
}

Factors getFactors(Builder &b, const Tensor &lhs, const Tensor &rhs, int64_t columnAxis,
                   const Dim &depth) {
  constexpr int64_t longestExactSum = INT32_MAX / (UINT8_MAX * UINT8_MAX);
  const Quantized *left = b.getQuantizedSource(lhs);
  const Quantized *right = b.getQuantizedSource(rhs);
  if (!isBytesScaledAlong(left, std::nullopt) || !isBytesScaledAlong(right, columnAxis) ||
      !b.proves(le(depth, longestExactSum)) || lhs.elementType.isF64())
    return {lhs, rhs};
  return {subtractZeroPoint(b, *left, 0),
          subtractZeroPoint(b, *right, rhs.getRank() - 1 - columnAxis),
          getProductScale(b, *left, *right)};
}

Tensor Factors::scaleSums(Builder &b, const Tensor &sums) const {
  return scale ? map(b, *scale, sums, std::multiplies<>()) : sums;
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
  Tensor fields = generateWith(b, {bytes}, split, byte, [&](auto packed, auto at) {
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
