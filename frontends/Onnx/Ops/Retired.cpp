// The experimental ops that ONNX dropped in opset 10, which ONNX Runtime still runs.

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/Normalize.h"
#include "frontends/Builder/Math/Reduce.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static FailureOr<Tensor> importActivation(Node &node, Builder &b) {
  return map(b, node.input(0), readActivation(node, b, node.getOpType(), "alpha", "beta"));
}

static FailureOr<Tensor> importScale(Node &node, Builder &b) {
  double scale = node.real("scale", 1);
  return map(b, node.input(0), [&](const Scalar &x) { return x * scale; });
}

static FailureOr<Tensor> importImageScaler(Node &node, Builder &b) {
  Tensor scaled = *importScale(node, b);
  SmallVector<double> biases = node.reals("bias");
  if (biases.empty())
    return scaled;
  b.requireEqual(biases.size(), scaled.shape[1], "the numbers of biases and channels");
  return map(b, scaled,
             b.fromScalars({biases.size(), 1, 1}, scaled.elementType, Scalars(ArrayRef(biases))),
             std::plus<>());
}

/// The borders are left, top, right and bottom. A `scale` is the size of the result.
static FailureOr<Tensor> importCrop(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  SmallVector<int64_t> borders = node.integers("border");
  SmallVector<int64_t> given = node.integers("scale");
  if (borders.size() != 4 || (!given.empty() && given.size() != 2) ||
      !llvm::all_of(llvm::concat<int64_t>(borders, given), llvm::isUInt<31>))
    return b.error(
        "needs four borders, and no 'scale' or a height and a width, none of them negative");
  Shape offsets = {0, 0, borders[1], borders[0]};
  Shape sizes = x.shape;
  for (int64_t axis : {2, 3}) {
    Dim room = x.shape[axis] - offsets[axis];
    sizes[axis] = given.empty() ? room - borders[5 - axis] : given[axis - 2];
    b.require(both(le(0, sizes[axis]), le(sizes[axis], room)),
              "the crop does not fit axis {0}, whose size is {1}", {axis, x.shape[axis]});
  }
  return extractSlice(b, x, offsets, sizes);
}

static FailureOr<Tensor> importMeanVarianceNormalization(Node &node, Builder &b) {
  const Tensor &x = node.input(0);
  auto axes = llvm::to_vector(llvm::seq(x.getRank()));
  if (!node.flag("across_channels", false))
    llvm::erase(axes, 1);
  if (node.flag("normalize_variance", true))
    return standardize(b, x, axes, /*epsilon=*/0);
  return map(b, x, reduce(b, x, Reduction::Mean, axes, /*keepDims=*/true), std::minus<>());
}

void addRetiredOps(OpTable &ops) {
  for (StringRef name : {"Affine", "ParametricSoftplus", "ScaledTanh"})
    ops.add(name, contribOp("", 1, "f"), importActivation);
  ops.add("Crop", contribOp("", 1, "f4"), importCrop);
  ops.add("ImageScaler", contribOp("", 1, "f4"), importImageScaler);
  ops.add("MeanVarianceNormalization", {}, importMeanVarianceNormalization);
  // A file that was optimised for a GPU has copies between the devices.
  for (StringRef name : {"MemcpyFromHost", "MemcpyToHost"})
    ops.add(name, contribOp("", 1, "."), [](Node &node, Builder &) { return node.input(0); });
  ops.add("Scale", contribOp("", 1, "f"), importScale);
}

} // namespace tensorc
