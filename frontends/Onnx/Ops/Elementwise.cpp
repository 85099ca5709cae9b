// Arithmetic, logic, activations and casts.
#include "frontends/Builder/Math/Elementwise.h"

#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Core/HalfFloats.h"
#include "frontends/Builder/Core/NarrowTypes.h"
#include "frontends/Builder/Core/StoredElements.h"
#include "frontends/Builder/Text/Text.h"
#include "frontends/Onnx/Ops/Families.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

namespace tensorc {

using Unary = Scalar (*)(const Scalar &);
using Binary = std::function<Scalar(const Scalar &, const Scalar &)>;

static void addUnary(OpTable &ops, StringRef name, int64_t since, Unary function) {
  ops.add(name, {.since = since},
          [=](Node &node, Builder &b) { return map(b, node.input(0), function); });
}

template <typename Op>
static Scalar applyMath(const Scalar &x) {
  return x.getBuilder().apply<Op>(x);
}

/// An activation with one attribute.
static void addActivation(OpTable &ops, StringRef name, int64_t since, double defaultAlpha,
                          Scalar (*function)(const Scalar &, const Scalar &)) {
  ops.add(name, {.since = since}, [=](Node &node, Builder &b) {
    double alpha = node.real("alpha", defaultAlpha);
    return map(b, node.input(0), [&](const Scalar &x) { return function(x, alpha); });
  });
}

/// Before opset 7, `axis` says where the second operand's axes start among the first's.
static Tensors readOperands(Node &node, Builder &b) {
  Tensors operands = node.inputs();
  if (node.getOpset() >= 7)
    return operands;
  node.ignore("broadcast");
  if (int64_t rank = operands[0].getRank(); node.has("axis"))
    operands[1] = alignToAxis(b, operands[1], node.axis("axis", 0, rank).value_or(0), rank);
  return operands;
}

static Tensor applyBinary(Node &node, Builder &b, const Binary &function, Type resultType = {}) {
  return map(b, readOperands(node, b), resultType ? resultType : node.input(0).elementType,
             [&](ArrayRef<Scalar> e) { return function(e[0], e[1]); });
}

static void addBinary(OpTable &ops, StringRef name, int64_t since, const Binary &function) {
  ops.add(name, {.since = since},
          [=](Node &node, Builder &b) { return applyBinary(node, b, function); });
}

static void addComparison(OpTable &ops, StringRef name, int64_t since, const Binary &function) {
  ops.add(name, {.since = since},
          [=](Node &node, Builder &b) { return applyBinary(node, b, function, b.getI1Type()); });
}

static Tensor combineAll(Builder &b, ArrayRef<Tensor> operands, const Binary &function) {
  Tensor total = widen(b, operands.front());
  for (const Tensor &operand : operands.drop_front())
    total = map(b, total, operand, function);
  return total;
}

static void addVariadic(OpTable &ops, StringRef name, const Binary &function) {
  ops.add(name, {}, [=](Node &node, Builder &b) {
    return convert(b, combineAll(b, node.inputs(), function), node.input(0).elementType);
  });
}

static FailureOr<Tensor> importMean(Node &node, Builder &b) {
  return map(b, combineAll(b, node.inputs(), std::plus()), node.input(0).elementType,
             [&](ArrayRef<Scalar> sum) { return sum[0] / node.getInputCount(); });
}

static FailureOr<Tensor> importDiv(Node &node, Builder &b) {
  checkDivisor(b, node.input(1));
  return applyBinary(node, b, std::divides());
}

static FailureOr<Tensor> importMod(Node &node, Builder &b) {
  checkDivisor(b, node.input(1));
  bool followsDividend = node.flag("fmod", false);
  return applyBinary(node, b, [&](const Scalar &x, const Scalar &y) {
    return followsDividend ? x % y : mod(x, y);
  });
}

static FailureOr<Tensor> importBitShift(Node &node, Builder &b) {
  bool left = node.choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}});
  return applyBinary(node, b, [&](const Scalar &x, const Scalar &y) { return shift(x, y, left); });
}

static FailureOr<Tensor> importPRelu(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  Tensor slope = node.input(1);
  // Before opset 7, a vector holds a slope for each channel.
  if (node.getOpset() < 7 && slope.getRank() == 1)
    slope = alignToAxis(b, slope, 1, x.getRank());
  return map(b, x, slope, leakyRelu);
}

static FailureOr<Tensor> importClip(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  auto readBound = [&](StringRef name, size_t index) -> std::optional<Scalar> {
    if (node.hasInput(index))
      return b.getOnlyElement(node.input(index));
    return node.has(name) ? std::optional(node.real(name)) : std::nullopt;
  };
  std::optional<Scalar> low = readBound("min", 1);
  std::optional<Scalar> high = readBound("max", 2);
  // A bound that is an attribute has the range of f32.
  Type type = node.getOpset() < 11 ? b.getF32Type() : x.elementType;
  return map(b, x, [&](const Scalar &e) {
    Scalar wide = e.widen();
    // Between nodes an f16 value is held in f32. A default bound cuts it only if it is infinite.
    auto getDefault = [&](Scalar (*getExtreme)(Builder &, Type)) {
      Scalar extreme = b.scalar(getExtreme(b, type), wide.getType());
      if (getComputeType(type) == type)
        return extreme;
      return select(abs(wide) == HUGE_VAL, extreme, getExtreme(b, wide.getType()));
    };
    Scalar least = low ? b.scalar(*low, wide.getType()) : getDefault(getFiniteLowest);
    return clip(wide, least, high ? b.scalar(*high, wide.getType()) : getDefault(getFiniteHighest));
  });
}

static FailureOr<Tensor> importSelu(Node &node, Builder &b) {
  bool isFirstVersion = node.getOpset() < 6;
  double alpha = node.real("alpha", isFirstVersion ? 1.6732 : 1.67326319217681884765625);
  double gamma = node.real("gamma", isFirstVersion ? 1.0507 : 1.05070102214813232421875);
  return map(b, node.input(0), [&](const Scalar &x) { return selu(x, alpha, gamma); });
}

static FailureOr<Tensor> importHardSigmoid(Node &node, Builder &b) {
  double slope = node.real("alpha", 0.2);
  double offset = node.real("beta", 0.5);
  return map(b, node.input(0), [&](const Scalar &x) { return hardSigmoid(x, slope, offset); });
}

static FailureOr<Tensor> importShrink(Node &node, Builder &b) {
  double threshold = node.real("lambd", 0.5);
  double bias = node.real("bias", 0);
  return map(b, node.input(0), [&](const Scalar &x) { return shrink(x, threshold, bias); });
}

static FailureOr<Tensor> importGelu(Node &node, Builder &b) {
  return map(b, node.input(0),
             node.choice<Unary>("approximate", {{"none", gelu}, {"tanh", geluTanh}}));
}

static FailureOr<Tensor> importIsNan(Node &node, Builder &b) {
  return map(b, node.input(0), b.getI1Type(), [](ArrayRef<Scalar> e) { return isNan(e[0]); });
}

static FailureOr<Tensor> importIsInf(Node &node, Builder &b) {
  bool findsPositive = node.flag("detect_positive", true);
  bool findsNegative = node.flag("detect_negative", true);
  return map(b, node.input(0), b.getI1Type(),
             [&](ArrayRef<Scalar> e) { return isInfinite(e[0], findsPositive, findsNegative); });
}

static FailureOr<Tensor> importWhere(Node &node, Builder &b) {
  return map(b, node.inputs(), node.input(1).elementType,
             [](ArrayRef<Scalar> e) { return select(e[0], e[1], e[2]); });
}

static FailureOr<Tensor> importCast(Node &node, Builder &b) {
  using Rounding = NarrowingOptions::Rounding;
  FailureOr<Type> type = node.hasInput(1) ? node.input(1).elementType : node.type("to");
  NarrowingOptions options{node.flag("saturate", true),
                           node.choice<Rounding>("round_mode", {{"up", Rounding::Up},
                                                                {"down", Rounding::Down},
                                                                {"nearest", Rounding::Nearest}})};
  if (failed(type))
    return failure();
  const Tensor &x = node.input(0);
  if (isString(*type) != isString(x.elementType))
    return castStrings(b, x, *type);
  if (!isNarrow(*type) || *type == x.elementType)
    return castElements(b, x, *type);
  // Floats are truncated to the other integers, but rounded to those narrower than a byte.
  bool rounds = isFloat(x.elementType) && !isFloat(*type);
  return map(b, x, *type, [&](ArrayRef<Scalar> e) {
    return encodeNarrow(rounds ? roundEven(e[0]) : e[0].widen(), *type, options);
  });
}

static FailureOr<Tensor> importBitCast(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  FailureOr<Type> type = node.type("to");
  if (failed(type))
    return failure();
  if (getStoredBits(x.elementType) != getStoredBits(*type))
    return b.error(getTypeName(x.elementType) + " and " + getTypeName(*type) + " differ in width");
  return map(b, x, *type, [&](ArrayRef<Scalar> e) {
    Scalar bits = isBool(x.elementType) ? e[0].to(b.getI8Type()) : e[0];
    return bits.bitcast(isBool(*type) ? b.getI8Type() : *type);
  });
}

static void addFunctions(OpTable &ops) {
  addUnary(ops, "Abs", 1, abs);
  addUnary(ops, "Acos", 7, applyMath<math::AcosOp>);
  addUnary(ops, "Acosh", 9, applyMath<math::AcoshOp>);
  addUnary(ops, "Asin", 7, applyMath<math::AsinOp>);
  addUnary(ops, "Asinh", 9, applyMath<math::AsinhOp>);
  addUnary(ops, "Atan", 7, applyMath<math::AtanOp>);
  addUnary(ops, "Atanh", 9, applyMath<math::AtanhOp>);
  addUnary(ops, "Ceil", 1, ceil);
  addUnary(ops, "Cos", 7, cos);
  addUnary(ops, "Cosh", 9, applyMath<math::CoshOp>);
  addUnary(ops, "Erf", 9, [](const Scalar &x) {
    return erf(isFloat(x.getType()) ? x : x.to(x.getBuilder().getF64Type()));
  });
  addUnary(ops, "Exp", 1, exp);
  addUnary(ops, "Expm1", 29, applyMath<math::ExpM1Op>);
  addUnary(ops, "Floor", 1, floor);
  addUnary(ops, "Log", 1, log);
  addUnary(ops, "Log1p", 29, log1p);
  addUnary(ops, "Neg", 1, [](const Scalar &x) { return -x; });
  addUnary(ops, "Reciprocal", 1, [](const Scalar &x) { return 1 / x; });
  addUnary(ops, "Round", 11, roundEven);
  addUnary(ops, "Sign", 9, sign);
  addUnary(ops, "Sin", 7, sin);
  addUnary(ops, "Sinh", 9, applyMath<math::SinhOp>);
  addUnary(ops, "Sqrt", 1, sqrt);
  addUnary(ops, "Tan", 7, applyMath<math::TanOp>);
  addUnary(ops, "Tanh", 1, tanh);
}

static void addActivations(OpTable &ops) {
  addUnary(ops, "HardSwish", 14, hardSwish);
  addUnary(ops, "Mish", 18, mish);
  addUnary(ops, "Relu", 1, relu);
  addUnary(ops, "Sigmoid", 1, sigmoid);
  addUnary(ops, "Softplus", 1, softplus);
  addUnary(ops, "Softsign", 1, softsign);
  addActivation(ops, "Celu", 12, 1, celu);
  addActivation(ops, "Elu", 1, 1, elu);
  addActivation(ops, "LeakyRelu", 1, 0.01, leakyRelu);
  addActivation(ops, "Swish", 24, 1, swish);
  addActivation(ops, "ThresholdedRelu", 1, 1, thresholdedRelu);
  ops.add("Clip", {}, importClip);
  ops.add("Gelu", {.since = 20}, importGelu);
  ops.add("HardSigmoid", {}, importHardSigmoid);
  ops.add("PRelu", {}, importPRelu);
  ops.add("Selu", {}, importSelu);
  ops.add("Shrink", {.since = 9}, importShrink);
}

static void addLogic(OpTable &ops) {
  addComparison(ops, "Equal", 1, std::equal_to());
  addComparison(ops, "Greater", 1, std::greater());
  addComparison(ops, "GreaterOrEqual", 12, std::greater_equal());
  addComparison(ops, "Less", 1, std::less());
  addComparison(ops, "LessOrEqual", 12, std::less_equal());
  addBinary(ops, "And", 1, std::bit_and());
  addBinary(ops, "Or", 1, std::bit_or());
  addBinary(ops, "Xor", 1, std::bit_xor());
  addUnary(ops, "Not", 1, [](const Scalar &x) { return !x; });
  addBinary(ops, "BitwiseAnd", 18, std::bit_and());
  addBinary(ops, "BitwiseOr", 18, std::bit_or());
  addBinary(ops, "BitwiseXor", 18, std::bit_xor());
  addUnary(ops, "BitwiseNot", 18, [](const Scalar &x) { return ~x; });
  ops.add("BitShift", {.since = 11}, importBitShift);
  ops.add("IsInf", {.since = 10}, importIsInf);
  ops.add("IsNaN", {.since = 9}, importIsNan);
  ops.add("Where", {.since = 9}, importWhere);
}

void addElementwiseOps(OpTable &ops) {
  addBinary(ops, "Add", 1, std::plus());
  addBinary(ops, "Sub", 1, std::minus());
  addBinary(ops, "Mul", 1, std::multiplies());
  addBinary(ops, "Pow", 1, power);
  ops.add("Div", {}, importDiv);
  ops.add("Mod", {.since = 10}, importMod);
  addVariadic(ops, "Sum", std::plus());
  addVariadic(ops, "Min", [](const Scalar &x, const Scalar &y) { return min(x, y); });
  addVariadic(ops, "Max", [](const Scalar &x, const Scalar &y) { return max(x, y); });
  ops.add("Mean", {}, importMean);
  ops.add("BitCast", {.since = 26}, importBitCast);
  ops.add("Cast", {}, importCast);
  ops.add("CastLike", {.since = 15}, importCast);
  addFunctions(ops);
  addActivations(ops);
  addLogic(ops);
}

} // namespace tensorc
