// Convolution and pooling.
#include "frontends/Builder/Layers/Conv.h"
#include "frontends/Builder/Layers/Pool.h"
#include "frontends/Builder/Math/Reduce.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

Window readWindow(Node &node) {
  SmallVector<int64_t> pads = node.integers("pads");
  auto *middle = pads.begin() + pads.size() / 2;
  return {.strides = node.integers("strides"),
          .dilations = node.integers("dilations"),
          .padsBefore = {pads.begin(), middle},
          .padsAfter = {middle, pads.end()},
          .autoPad = node.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::Explicit},
                                                       {"VALID", AutoPad::Valid},
                                                       {"SAME_UPPER", AutoPad::SameUpper},
                                                       {"SAME_LOWER", AutoPad::SameLower}}),
          .ceilMode = node.flag("ceil_mode", false)};
}

ConvOptions readConvOptions(Node &node, Builder &b, size_t weights, size_t bias) {
  SmallVector<int64_t> kernel = node.integers("kernel_shape");
  for (auto [declared, size] :
       llvm::zip(llvm::reverse(kernel), llvm::reverse(node.input(weights).shape)))
    b.requireEqual(declared, size, "the sizes of 'kernel_shape' and of the weights");
  return {readWindow(node), node.integer("group", 1), node.optionalInput(bias)};
}

static FailureOr<Tensor> importConv(Node &node, Builder &b) {
  ConvOptions options = readConvOptions(node, b, 1, 2);
  return conv(b, node.input(0), b.simplify(node.input(1)), options);
}

static FailureOr<WindowPlacement> readPoolWindow(Node &node, Builder &b) {
  Shape kernel(ArrayRef<int64_t>(node.integers("kernel_shape")));
  return placeWindow(b, node.input(0), kernel, readWindow(node));
}

static FailureOr<Tensors> importMaxPool(Node &node, Builder &b) {
  bool columnMajor = node.flag("storage_order", false);
  FailureOr<WindowPlacement> window = readPoolWindow(node, b);
  if (failed(window))
    return failure();
  Tensors results{maxPool(b, node.input(0), *window)};
  if (node.hasOutput(1))
    results.push_back(maxPoolIndices(b, node.input(0), *window, columnMajor));
  return results;
}

static FailureOr<Tensor> importAveragePool(Node &node, Builder &b) {
  FailureOr<WindowPlacement> window = readPoolWindow(node, b);
  if (failed(window))
    return failure();
  return averagePool(b, node.input(0), *window, node.flag("count_include_pad", false));
}

static double readNormOrder(Node &node) {
  return node.getOpset() < 2 ? node.real("p", 2) : static_cast<double>(node.integer("p", 2));
}

static FailureOr<Tensor> importLpPool(Node &node, Builder &b) {
  FailureOr<WindowPlacement> window = readPoolWindow(node, b);
  if (failed(window))
    return failure();
  return lpNorm(b, node.input(0), readNormOrder(node),
                [&](const Tensor &powers) { return sumPool(b, powers, *window); });
}

static Tensor poolGlobally(Builder &b, const Tensor &x, Reduction kind) {
  auto axes = llvm::to_vector(llvm::seq(std::min<int64_t>(2, x.getRank()), x.getRank()));
  return reduce(b, x, kind, axes, /*keepDims=*/true);
}

static FailureOr<Tensor> importGlobalLpPool(Node &node, Builder &b) {
  return lpNorm(b, node.input(0), readNormOrder(node),
                [&](const Tensor &powers) { return poolGlobally(b, powers, Reduction::Sum); });
}

void addWindowOps(OpTable &ops) {
  ops.add("Conv", {}, importConv);
  ops.add("AveragePool", {}, importAveragePool);
  ops.add("LpPool", {}, importLpPool);
  ops.add("MaxPool", {}, importMaxPool);
  ops.add("GlobalAveragePool", {},
          [](Node &node, Builder &b) { return poolGlobally(b, node.input(0), Reduction::Mean); });
  ops.add("GlobalLpPool", {}, importGlobalLpPool);
  ops.add("GlobalMaxPool", {},
          [](Node &node, Builder &b) { return poolGlobally(b, node.input(0), Reduction::Max); });
}

} // namespace tensorc
