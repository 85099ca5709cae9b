// General ops of ONNX Runtime's domain, which converters write where an old opset had none.

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Sort.h"
#include "frontends/Builder/Math/Elementwise.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static FailureOr<Tensor> importExpandDims(Node &node, Builder &b) {
  FailureOr<Dim> axis = readDim(node, b, 1);
  if (failed(axis))
    return failure();
  return unsqueeze(b, node.input(0), *axis);
}

static FailureOr<Tensor> importRange(Node &node, Builder &b) {
  Type type = node.input(0).elementType;
  if (isBool(type) || isNarrow(type))
    return b.error("cannot count in " + getTypeName(type));
  auto read = [&](size_t index) {
    return b.scalar(node.hasInput(index) ? b.getOnlyElement(node.input(index)) : 1, type);
  };
  Scalars bounds = {read(0), read(1), read(2)};
  return range(b, bounds[0], bounds[1], bounds[2]);
}

static FailureOr<Tensors> importUnique(Node &node, Builder &b) {
  FailureOr<Distinct> distinct = unique(b, node.input(0), 0, /*sorted=*/false);
  if (failed(distinct))
    return failure();
  return Tensors{distinct->values, distinct->inverse, distinct->counts};
}

static FailureOr<Tensor> importCDist(Node &node, Builder &b) {
  bool takesRoot = node.choice<bool>("metric", {{"sqeuclidean", false}, {"euclidean", true}});
  Tensor lhs = widen(b, node.input(0));
  Tensor rhs = widen(b, node.input(1));
  b.requireEqual(lhs.shape[1], rhs.shape[1], "the lengths of the vectors");
  if (b.hasFailed())
    return failure();
  enum Loop : int64_t { Left, Right, Feature };
  Tensor squares = generic(b,
                           {Access(lhs, ArrayRef<int64_t>{Left, Feature}),
                            Access(rhs, ArrayRef<int64_t>{Right, Feature})},
                           {b.full({lhs.shape[0], rhs.shape[0]}, lhs.elementType, 0)},
                           [](auto in, auto) -> Scalars {
                             Scalar difference = in[0] - in[1];
                             return {in[2] + difference * difference};
                           })[0];
  return convert(b, takesRoot ? map(b, squares, sqrt) : squares, node.input(0).elementType);
}

/// Each window along an axis becomes a row on a new last axis.
static FailureOr<Tensor> importUnfoldTensor(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  FailureOr<int64_t> axis = node.axis("dim", -1, x.getRank());
  int64_t size = node.integer("size");
  int64_t step = node.integer("step", 1);
  if (failed(axis) || size < 1 || step < 1)
    return b.error("'size' and 'step' must be positive");
  b.require(le(size, x.shape[*axis]), "a window of size {0} does not fit an axis of size {1}",
            {size, x.shape[*axis]});
  if (b.hasFailed())
    return failure();
  Shape shape = x.shape;
  shape[*axis] = floorDiv(shape[*axis] - size, step) + 1;
  shape.push_back(size);
  return generate(b, shape, x.elementType, [&](auto at) {
    Scalars source(at.drop_back());
    source[*axis] = at[*axis] * step + at.back();
    return b.extract(x, source);
  });
}

void addMicrosoftTensorOps(OpTable &ops) {
  ops.add("CDist", microsoftOp(2, "T2 T2"), importCDist);
  ops.add("ExpandDims", microsoftOp(2, ". i"), importExpandDims);
  ops.add("Range", microsoftOp(2, ". . ."), importRange);
  ops.add("UnfoldTensor", microsoftOp(1, "."), importUnfoldTensor);
  ops.add("Unique", microsoftOp(1, "f1"), importUnique);
}

} // namespace tensorc
