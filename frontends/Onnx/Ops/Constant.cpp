// Ops that make a tensor from attributes, sizes or a few scalars.
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Math/Elementwise.h"
#include "frontends/Builder/Text/Strings.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

template <typename T>
static Tensor createList(Builder &b, Type type, ArrayRef<T> values) {
  return b.fromScalars({values.size()}, type, Scalars(values));
}

static FailureOr<Tensor> importConstant(Node &node, Builder &b) {
  if (node.has("value_int"))
    return b.fromScalars({}, b.getI64Type(), {node.integer("value_int")});
  if (node.has("value_float"))
    return b.fromScalars({}, b.getF32Type(), {node.real("value_float")});
  if (node.has("value_ints"))
    return createList<int64_t>(b, b.getI64Type(), node.integers("value_ints", INT64_MAX));
  if (node.has("value_floats"))
    return createList<double>(b, b.getF32Type(), node.reals("value_floats"));
  if (node.has("value_string"))
    return createStrings(b, node.string("value_string"), {});
  if (node.has("value_strings"))
    return createStrings(b, node.strings("value_strings"));
  return node.tensor(node.has("sparse_value") ? "sparse_value" : "value");
}

static FailureOr<Tensor> importConstantOfShape(Node &node, Builder &b) {
  FailureOr<Shape> shape = b.getSizes(node.input(0), "the shape");
  FailureOr<Tensor> value =
      node.has("value") ? node.tensor("value") : b.fromScalars({}, b.getF32Type(), {0});
  if (failed(shape) || failed(value))
    return failure();
  return broadcastTo(b, reshape(b, *value, {}), *shape);
}

static FailureOr<Tensor> importShape(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  auto readBound = [&](StringRef name, int64_t fallback) {
    int64_t bound = node.integer(name, fallback);
    return std::clamp<int64_t>(bound < 0 ? bound + x.getRank() : bound, 0, x.getRank());
  };
  int64_t start = readBound("start", 0);
  int64_t end = std::max(readBound("end", x.getRank()), start);
  return b.getShapeTensor(ArrayRef(x.shape).slice(start, end - start));
}

static FailureOr<Tensor> importSize(Node &node, Builder &b) {
  return b.fromScalars({}, b.getI64Type(), {node.input(0).getElementCount()});
}

static FailureOr<Tensor> importRange(Node &node, Builder &b) {
  node.ignore("stash_type"); // Small floats are always computed in f32.
  Scalars bounds;
  for (const Tensor &input : node.inputs())
    bounds.push_back(b.getOnlyElement(input));
  return range(b, bounds[0], bounds[1], bounds[2]);
}

void addConstantOps(OpTable &ops) {
  ops.add("Constant", {}, importConstant);
  ops.add("ConstantOfShape", {.since = 9}, importConstantOfShape);
  ops.add("Range", {.since = 11}, importRange);
  ops.add("Shape", {}, importShape);
  ops.add("Size", {}, importSize);
}

} // namespace tensorc
