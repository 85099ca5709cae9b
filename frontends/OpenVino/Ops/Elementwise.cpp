#include "frontends/Builder/Math/Elementwise.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Core/HalfFloats.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Math/Quantize.h"
#include "frontends/OpenVino/OpTable.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace tensorc::openvino {

using Operand = const Scalar &;
using Unary = Scalar (*)(Operand);
using Binary = Scalar (*)(Operand, Operand);

/// Paddle's rule lines `x` up with `shape` from `axis` on, where -1 means at the end. Trailing axes
/// of size 1 do not count.
static Tensor placeAtAxis(Builder &b, const Tensor &x, ArrayRef<Dim> shape, int64_t axis) {
  int64_t first = axis == -1 ? std::ssize(shape) - x.getRank() : axis;
  Shape trimmed = x.shape;
  while (!trimmed.empty() && trimmed.back() == 1)
    trimmed.pop_back();
  b.require(0 <= first && first <= std::ssize(shape) - std::ssize(trimmed),
            toString(x.shape) + " does not fit in " + toString(shape) + " at axis " + Twine(axis));
  if (b.hasFailed())
    return x;
  return broadcastTo(b, alignToAxis(b, reshape(b, x, trimmed), first, std::ssize(shape)), shape);
}

/// The layer's inputs, shaped so that NumPy's rule does what its `auto_broadcast` asks for.
static FailureOr<Tensors> alignInputs(Layer &layer, Builder &b, size_t target = 0) {
  enum class Rule : uint8_t { NumPy, None, Paddle };
  auto rule = layer.choice<Rule>("auto_broadcast", {{"numpy", Rule::NumPy},
                                                    {"none", Rule::None},
                                                    {"explicit", Rule::None},
                                                    {"pdpd", Rule::Paddle}});
  Tensors inputs(layer.inputs());
  if (rule == Rule::NumPy)
    return inputs;
  Shape shape = inputs[target].shape;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    if (index == target)
      continue;
    if (rule == Rule::Paddle) {
      input = placeAtAxis(b, input, shape, layer.integer("auto_broadcast.auto_broadcast_axis", 0));
    } else if (input.shape.size() != shape.size()) {
      return b.error("without broadcasting, the shapes " + toString(shape) + " and " +
                     toString(input.shape) + " must be equal");
    } else {
      for (auto [size, other] : llvm::zip_equal(shape, input.shape))
        b.requireEqual(size, other, "the sizes of inputs that do not broadcast");
      input = b.simplify(input);
    }
  }
  if (b.hasFailed())
    return failure();
  inputs[target] = b.simplify(inputs[target]);
  return inputs;
}

static FailureOr<Tensor> mapBinary(Layer &layer, Builder &b, Type type, Binary function) {
  FailureOr<Tensors> inputs = alignInputs(layer, b);
  if (failed(inputs))
    return failure();
  return map(b, *inputs, type, [&](ArrayRef<Scalar> e) { return function(e[0], e[1]); });
}

static FailureOr<Tensor> mapDivision(Layer &layer, Builder &b, Binary function) {
  checkDivisor(b, layer.input(1));
  return mapBinary(layer, b, layer.input(0).elementType, function);
}

static FailureOr<Tensor> importDivide(Layer &layer, Builder &b) {
  if (layer.flag("m_pythondiv", true) && isInteger(layer.input(0).elementType))
    return mapDivision(layer, b, floorDiv);
  return mapDivision(layer, b, [](Operand x, Operand y) { return x / y; });
}

static FailureOr<Tensor> importSelect(Layer &layer, Builder &b) {
  FailureOr<Tensors> inputs = alignInputs(layer, b, /*target=*/1);
  if (failed(inputs))
    return failure();
  return map(b, *inputs, layer.input(1).elementType,
             [](ArrayRef<Scalar> e) { return select(e[0], e[1], e[2]); });
}

static FailureOr<Tensor> importFakeQuantize(Layer &layer, Builder &b) {
  int64_t levels = layer.integer("levels");
  FailureOr<Tensors> inputs = alignInputs(layer, b);
  if (failed(inputs) || levels < 2)
    return b.error("it needs at least 2 levels, not " + Twine(levels));
  if (auto result =
          fakeQuantizeThroughBytes(b, inputs->front(), ArrayRef(*inputs).drop_front(), levels))
    return *result;
  return map(b, *inputs, layer.input(0).elementType, [&](ArrayRef<Scalar> e) {
    return fakeQuantize(e[0], {e[1], e[2]}, {e[3], e[4]}, levels);
  });
}

static FailureOr<Tensor> importConvert(Layer &layer, Builder &b) {
  FailureOr<Type> type = layer.type("destination_type");
  if (failed(type))
    return failure();
  return castElements(b, layer.input(0), *type);
}

/// An integer type takes the bounds rounded inward, and limited to its own range.
static FailureOr<Tensor> importClamp(Layer &layer, Builder &b) {
  double low = layer.real("min");
  double high = layer.real("max");
  Type type = layer.input(0).elementType;
  if (isFloat(type))
    return map(b, layer.input(0), [&](Operand x) { return clip(x, low, high); });
  double end = std::ldexp(1, static_cast<int>(type.getIntOrFloatBitWidth()) - !isUnsigned(type));
  auto toBound = [&](double bound) {
    if (bound >= end)
      return getHighest(b, type);
    if (bound <= (isUnsigned(type) ? 0 : -end))
      return getLowest(b, type);
    return b.scalar(bound, b.getF64Type()).to(type);
  };
  Scalar least = toBound(std::ceil(low));
  Scalar most = toBound(std::floor(high));
  return map(b, layer.input(0), [&](Operand x) { return clip(x, least, most); });
}

/// A vector of slopes that is as long as axis 1 belongs to that axis.
static FailureOr<Tensor> importPRelu(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  Tensor slope = layer.input(1);
  if (slope.getRank() == 1 && x.getRank() > 2) {
    Dim length = slope.shape[0];
    Condition isPerChannel = b.simplify(eq(length, x.shape[1]));
    Shape aligned(x.getRank() - 1, 1);
    aligned.front() = select(isPerChannel, length, 1);
    aligned.back() = select(isPerChannel, 1, length);
    slope = reshape(b, slope, aligned);
  }
  return map(b, x, slope, leakyRelu);
}

static FailureOr<Tensor> importIsInf(Layer &layer, Builder &b) {
  bool negative = layer.flag("detect_negative", true);
  bool positive = layer.flag("detect_positive", true);
  return map(b, layer.inputs(), b.getI1Type(),
             [&](ArrayRef<Scalar> e) { return isInfinite(e[0], positive, negative); });
}

static void addUnary(OpTable &ops, StringRef name, const OpSpec &spec, Unary function) {
  ops.add(name, spec, [=](Layer &layer, Builder &b) { return map(b, layer.input(0), function); });
}

template <typename Op>
static Scalar applyMath(Operand x) {
  return x.getBuilder().apply<Op>(x);
}

static void addFunctions(OpTable &ops) {
  auto add = [&](StringRef name, int64_t since, Unary function) {
    addUnary(ops, name, {since, "f"}, function);
  };
  add("Acos", 1, applyMath<math::AcosOp>);
  add("Acosh", 4, applyMath<math::AcoshOp>);
  add("Asin", 1, applyMath<math::AsinOp>);
  add("Asinh", 4, applyMath<math::AsinhOp>);
  add("Atan", 1, applyMath<math::AtanOp>);
  add("Atanh", 4, applyMath<math::AtanhOp>);
  add("Cos", 1, cos);
  add("Cosh", 1, applyMath<math::CoshOp>);
  add("Erf", 1, erf);
  add("Exp", 1, exp);
  add("Log", 1, log);
  add("Sin", 1, sin);
  add("Sinh", 1, applyMath<math::SinhOp>);
  add("Sqrt", 1, sqrt);
  add("Tan", 1, applyMath<math::TanOp>);
  add("Tanh", 1, tanh);

  auto addRounding = [&](StringRef name, int64_t since, Unary (*choose)(Layer &)) {
    ops.add(name, {since, "n"}, [=](Layer &layer, Builder &b) {
      return isFloat(layer.input(0).elementType) ? map(b, layer.input(0), choose(layer))
                                                 : layer.input(0);
    });
  };
  addRounding("Ceiling", 1, [](Layer &) -> Unary { return ceil; });
  addRounding("Floor", 1, [](Layer &) -> Unary { return floor; });
  addRounding("Round", 5, [](Layer &layer) {
    return layer.choice<Unary>(
        "mode", {{"half_to_even", roundEven}, {"half_away_from_zero", applyMath<math::RoundOp>}});
  });

  addUnary(ops, "Abs", {1, "n"}, abs);
  addUnary(ops, "BitwiseNot", {13, "w"}, [](Operand x) { return ~x; });
  addUnary(ops, "LogicalNot", {1, "b"}, [](Operand x) { return !x; });
  addUnary(ops, "Negative", {1, "n"}, [](Operand x) { return -x; });
  addUnary(ops, "Sign", {1, "n"}, sign);
}

static void addActivations(OpTable &ops) {
  addUnary(ops, "HSigmoid", {5, "f"}, [](Operand x) { return hardSigmoid(x, 1.0 / 6, 0.5); });
  addUnary(ops, "HSwish", {4, "f"}, hardSwish);
  addUnary(ops, "Mish", {4, "f"}, mish);
  addUnary(ops, "ReLU", {1, "n"}, relu);
  addUnary(ops, "Sigmoid", {1, "f"}, sigmoid);
  addUnary(ops, "SoftPlus", {4, "f"}, softplus);
  addUnary(ops, "SoftSign", {9, "f"}, softsign);
  ops.add("Clamp", {1, "n"}, importClamp);
  ops.add("Elu", {1, "f"}, [](Layer &layer, Builder &b) {
    return map(b, layer.input(0), [&](Operand x) { return elu(x, layer.real("alpha")); });
  });
  ops.add("Gelu", {2, "f"}, [](Layer &layer, Builder &b) {
    return map(b, layer.input(0),
               layer.choice<Unary>("approximation_mode", {{"erf", gelu}, {"tanh", geluTanh}}));
  });
  ops.add("PReLU", {1, "NN"}, importPRelu);
  ops.add("Swish", {4, "F|F"}, [](Layer &layer, Builder &b) {
    Scalar sharpness = layer.hasInput(1) ? layer.scalar(1) : 1;
    return map(b, layer.input(0), [&](Operand x) { return swish(x, sharpness); });
  });
  for (auto [name, function] :
       {std::make_pair("HardSigmoid", &hardSigmoid), std::make_pair("Selu", &selu)}) {
    ops.add(name, {1, "FFF"}, [function](Layer &layer, Builder &b) {
      Scalar first = layer.scalar(1);
      Scalar second = layer.scalar(2);
      return map(b, layer.input(0), [&](Operand x) { return function(x, first, second); });
    });
  }
}

static void addArithmetic(OpTable &ops) {
  auto add = [&](StringRef name, const OpSpec &spec, Binary function) {
    ops.add(name, spec, [=](Layer &layer, Builder &b) {
      return mapBinary(layer, b, layer.input(0).elementType, function);
    });
  };
  add("Add", {1, "NN"}, [](Operand x, Operand y) { return x + y; });
  add("Subtract", {1, "NN"}, [](Operand x, Operand y) { return x - y; });
  add("Multiply", {1, "NN"}, [](Operand x, Operand y) { return x * y; });
  add("Maximum", {1, "NN"}, [](Operand x, Operand y) { return max(x, y); });
  add("Minimum", {1, "NN"}, [](Operand x, Operand y) { return min(x, y); });
  add("Power", {1, "NN"}, power);
  add("SquaredDifference", {1, "NN"}, [](Operand x, Operand y) {
    Scalar difference = x - y;
    return difference * difference;
  });
  add("LogicalAnd", {1, "BB"}, [](Operand x, Operand y) { return x & y; });
  add("LogicalOr", {1, "BB"}, [](Operand x, Operand y) { return x | y; });
  add("LogicalXor", {1, "BB"}, [](Operand x, Operand y) { return x ^ y; });
  add("BitwiseAnd", {13, "WW"}, [](Operand x, Operand y) { return x & y; });
  add("BitwiseOr", {13, "WW"}, [](Operand x, Operand y) { return x | y; });
  add("BitwiseXor", {13, "WW"}, [](Operand x, Operand y) { return x ^ y; });
  add("BitwiseLeftShift", {15, "II"},
      [](Operand x, Operand y) { return shift(x, y, /*left=*/true); });
  add("BitwiseRightShift", {15, "II"},
      [](Operand x, Operand y) { return shift(x, y, /*left=*/false); });
  ops.add("Divide", {1, "NN"}, importDivide);
  ops.add("FloorMod", {1, "NN"},
          [](Layer &layer, Builder &b) { return mapDivision(layer, b, mod); });
  ops.add("Mod", {1, "NN"}, [](Layer &layer, Builder &b) {
    return mapDivision(layer, b, [](Operand x, Operand y) { return x % y; });
  });
}

static void addPredicates(OpTable &ops) {
  auto compare = [&](StringRef name, Binary function) {
    ops.add(name, {1, "TT"},
            [=](Layer &layer, Builder &b) { return mapBinary(layer, b, b.getI1Type(), function); });
  };
  compare("Equal", [](Operand x, Operand y) { return x == y; });
  compare("NotEqual", [](Operand x, Operand y) { return x != y; });
  compare("Less", [](Operand x, Operand y) { return x < y; });
  compare("LessEqual", [](Operand x, Operand y) { return x <= y; });
  compare("Greater", [](Operand x, Operand y) { return x > y; });
  compare("GreaterEqual", [](Operand x, Operand y) { return x >= y; });

  auto classify = [&](StringRef name, Unary function) {
    ops.add(name, {10, "f"}, [=](Layer &layer, Builder &b) {
      return map(b, layer.inputs(), b.getI1Type(),
                 [&](ArrayRef<Scalar> e) { return function(e[0]); });
    });
  };
  classify("IsFinite", [](Operand x) { return abs(x) < std::numeric_limits<double>::infinity(); });
  classify("IsNaN", isNan);
  ops.add("IsInf", {10, "f"}, importIsInf);
}

void addElementwiseOps(OpTable &ops) {
  addFunctions(ops);
  addActivations(ops);
  addArithmetic(ops);
  addPredicates(ops);
  ops.add("Convert", {1, "t"}, importConvert);
  ops.add("ConvertLike", {1, "tt"}, [](Layer &layer, Builder &b) {
    return castElements(b, layer.input(0), layer.input(1).elementType);
  });
  ops.add("FakeQuantize", {1, "Fffff"}, importFakeQuantize);
  ops.add("Identity", {16, "t"}, [](Layer &layer, Builder &) { return layer.input(0); });
  ops.add("Select", {1, "bTT"}, importSelect);
}

} // namespace tensorc::openvino
