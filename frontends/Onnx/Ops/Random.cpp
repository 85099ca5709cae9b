#include "frontends/Builder/Math/Random.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Onnx/Ops/Families.h"

#include <bit>

namespace tensorc {

static int64_t readSalt(Node &node) { return std::bit_cast<int64_t>(node.real("seed", 0)); }

/// The Like forms take their shape and default type from an input, and the others from attributes.
template <bool isNormal>
static FailureOr<Tensor> importRandom(Node &node, Builder &b) {
  bool isLike = node.hasInput(0);
  Shape shape = isLike ? node.input(0).shape : Shape(ArrayRef(node.integers("shape")));
  for (const Dim &size : shape)
    b.require(le(0, size), "a size is {0}, but must not be negative", {size});
  FailureOr<Type> type = node.type("dtype", isLike ? node.input(0).elementType : b.getF32Type());
  if (b.hasFailed())
    return failure();
  if (!isFloat(*type))
    return b.error("cannot draw numbers of type " + getTypeName(*type));
  if (isNormal)
    return randomNormal(b, shape, *type, node.real("mean", 0), node.real("scale", 1),
                        readSalt(node));
  return randomUniform(b, shape, *type, node.real("low", 0), node.real("high", 1), readSalt(node));
}

static FailureOr<Tensor> importBernoulli(Node &node, Builder &b) {
  FailureOr<Type> type = node.type("dtype", node.input(0).elementType);
  if (failed(type))
    return failure();
  return bernoulli(b, node.input(0), *type, readSalt(node));
}

static FailureOr<Tensor> importMultinomial(Node &node, Builder &b) {
  FailureOr<Type> type = node.type("dtype", b.getI32Type());
  if (failed(type))
    return failure();
  return multinomial(b, node.input(0), node.integer("sample_size", 1), *type, readSalt(node));
}

/// Before opset 12, which has an input for the mode, ONNX Runtime never drops an element.
static FailureOr<Tensors> importDropout(Node &node, Builder &b) {
  for (StringRef name : {"ratio", "seed", "is_test"})
    node.ignore(name);
  const Tensor &x = node.input(0);
  Type f32 = b.getF32Type();
  Scalar ratio = b.scalar(0, f32);
  if (node.hasInput(2))
    if (Scalar trains = b.getOnlyElement(node.input(2)); trains.getConstant() != 0)
      ratio = select(trains,
                     b.scalar(node.hasInput(1) ? b.getOnlyElement(node.input(1)) : 0.5, f32), 0);
  if (ratio.getConstant() == 0)
    return Tensors{x, b.full(x.shape, node.getOpset() < 10 ? x.elementType : b.getI1Type(), 1)};

  b.check((ratio >= 0) & (ratio < 1), "the ratio must be at least 0 and less than 1");
  Tensor kept = map(b, {randomUniform(b, x.shape, f32, 0, 1, node.integer("seed", 0))},
                    b.getI1Type(), [&](auto draw) { return draw[0] >= ratio; });
  auto scale = [&](const Scalar &element, const Scalar &isKept) {
    Scalar wide = element.widen();
    return select(isKept, wide * (1 / (1 - ratio.to(wide.getType()))), 0);
  };
  return Tensors{map(b, x, kept, scale), kept};
}

void addRandomOps(OpTable &ops) {
  ops.add("Dropout", {}, importDropout);
  ops.add("RandomUniform", {}, importRandom<false>);
  ops.add("RandomUniformLike", {}, importRandom<false>);
  ops.add("RandomNormal", {}, importRandom<true>);
  ops.add("RandomNormalLike", {}, importRandom<true>);
  ops.add("Bernoulli", {.since = 15}, importBernoulli);
  ops.add("Multinomial", {.since = 7}, importMultinomial);
}

} // namespace tensorc
