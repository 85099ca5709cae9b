// LLVM has no lowering for these types, so conversions are integer arithmetic on their bits.

#include "frontends/Builder/Core/NarrowTypes.h"

#include "frontends/Builder/Core/Builder.h"

#include <cmath>

namespace tensorc {
namespace {

/// The encoding of a float with a sign bit. A code is the bits other than the sign.
struct FloatFormat {
  explicit FloatFormat(Type type) : semantics(cast<FloatType>(type).getFloatSemantics()) {}

  static int64_t getBits(const APFloat &value) { return value.bitcastToAPInt().getZExtValue(); }

  const llvm::fltSemantics &semantics;
  int64_t width = APFloat::semanticsSizeInBits(semantics);
  int64_t fractionBits = APFloat::semanticsPrecision(semantics) - 1;
  int minExponent = APFloat::semanticsMinExponent(semantics);
  int64_t signBit = static_cast<int64_t>(uint64_t{1} << (width - 1));
  int64_t largest = getBits(APFloat::getLargest(semantics));
  bool hasInfinity = APFloat::semanticsHasInf(semantics);
  /// A format without NaN gets negative zero for one, as in NumPy.
  int64_t nan =
      APFloat::semanticsHasNaN(semantics) ? getBits(APFloat::getQNaN(semantics)) : signBit;
  bool negativeZeroIsNan = APFloat::semanticsHasNaN(semantics) && nan == signBit;
  /// The distance between neighbouring subnormal numbers.
  double quantum = std::ldexp(1.0, minExponent - static_cast<int>(fractionBits));
};

} // namespace

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();
constexpr int singleFractionBits = 23;
/// The code for NaN in the type that holds only an exponent, which is biased as in `f32`.
constexpr int exponentNan = 0xFF;

static Scalar decodeFloat(Builder &b, const Scalar &bits, const FloatFormat &format) {
  Type f32 = b.getF32Type();
  Scalar code = bits & (format.signBit - 1);
  int64_t rebias = format.minExponent - FloatFormat(f32).minExponent;
  Scalar normal =
      (code << (singleFractionBits - format.fractionBits)) + (rebias << singleFractionBits);
  Scalar value =
      select(code < (1 << format.fractionBits), code.to(f32) * format.quantum, normal.bitcast(f32));
  value = select(code > format.largest, notANumber, value);
  if (format.hasInfinity)
    value = select(code == format.largest + 1, getHighest(b, f32), value);
  value = select((bits & format.signBit) != 0, -value, value);
  return format.negativeZeroIsNan ? select(bits == format.nan, notANumber, value) : value;
}

static Scalar encodeFloat(Builder &b, const Scalar &value, const FloatFormat &format,
                          bool saturate) {
  FloatFormat source(value.getType());
  Type word = b.getIntegerType(source.width);
  Scalar magnitude = abs(value);
  Scalar bits = magnitude.bitcast(word);

  // Adding just under a half, and the bit that will be last, rounds to the nearest even.
  int64_t dropped = source.fractionBits - format.fractionBits;
  Scalar rounded =
      (bits + ((int64_t{1} << (dropped - 1)) - 1) + ((bits >> dropped) & 1)) >> dropped;
  int64_t rebias = format.minExponent - source.minExponent;
  Scalar code = select(magnitude < std::ldexp(1.0, format.minExponent),
                       roundEven(magnitude * (1 / format.quantum)).to(word),
                       rounded - (rebias << format.fractionBits));

  bool clamps = saturate || !APFloat::semanticsHasNaN(format.semantics);
  int64_t overflow = clamps ? format.largest : format.hasInfinity ? format.largest + 1 : format.nan;
  code = select(isNan(value), format.nan, select(code > format.largest, overflow, code));
  Scalar isNegative = value.bitcast(word) < 0;
  if (format.negativeZeroIsNan)
    isNegative = isNegative & (code != 0);
  return select(isNegative, code | format.signBit, code);
}

static Scalar decodeExponent(Builder &b, const Scalar &bits) {
  // The least value is a subnormal number of f32.
  Scalar power = select(bits == 0, 1 << (singleFractionBits - 1), bits << singleFractionBits);
  return select(bits == exponentNan, notANumber, power.bitcast(b.getF32Type()));
}

static Scalar encodeExponent(Builder &b, const Scalar &value, const NarrowingOptions &options) {
  using enum NarrowingOptions::Rounding;
  constexpr int unit = 1 << singleFractionBits;
  Scalar bits = abs(value.to(b.getF32Type())).bitcast(b.getI32Type());
  int increment = options.rounding == Up ? unit - 1 : options.rounding == Nearest ? unit / 2 : 0;
  Scalar code = select(bits <= unit / 2, 0, (bits + increment) >> singleFractionBits);
  if (options.saturate)
    code = min(code, exponentNan - 1);
  else
    code = select(bits < unit / 2, exponentNan, code);
  return select(isNan(value), exponentNan, code);
}

Scalar decodeNarrow(const Scalar &element) {
  Builder &b = element.getBuilder();
  Type type = element.getType();
  Scalar bits = element.bitcast(b.getIntegerType(8, /*isSigned=*/false));
  if (isa<Float8E8M0FNUType>(type))
    return decodeExponent(b, bits.to(b.getI32Type()));
  if (isFloat(type))
    return decodeFloat(b, bits.to(b.getI32Type()), FloatFormat(type));

  // Through the true type, which tells later stages how few bits the weights need.
  Value field = b.createOrFold<arith::TruncIOp>(
      b.getLoc(), b.getIntegerType(type.getIntOrFloatBitWidth()), bits.getValue());
  Value byte = isUnsigned(type) ? b.createOrFold<arith::ExtUIOp>(b.getLoc(), b.getI8Type(), field)
                                : b.createOrFold<arith::ExtSIOp>(b.getLoc(), b.getI8Type(), field);
  return {b, byte, getComputeType(type)};
}

Scalar encodeNarrow(const Scalar &value, Type type, const NarrowingOptions &options) {
  Builder &b = value.getBuilder();
  Scalar bits;
  if (!isFloat(type))
    bits = value.to(b.getI32Type()) & ((1 << type.getIntOrFloatBitWidth()) - 1);
  else if (isa<Float8E8M0FNUType>(type))
    bits = encodeExponent(b, value.to(b.getF32Type()), options);
  else
    bits = encodeFloat(b, isFloat(value.getType()) ? value : value.to(b.getF32Type()),
                       FloatFormat(type), options.saturate);
  return bits.to(b.getI8Type()).bitcast(type);
}

} // namespace tensorc
