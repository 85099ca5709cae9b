// Convolution and pooling.
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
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

FailureOr<WindowPlacement> readPoolWindow(Node &node, Builder &b, const Tensor &image) {
  Window window = readWindow(node);
  window.mayExceedInput = true; // ONNX Runtime rounds the number of strides toward zero.
  return placeWindow(b, image, Shape(ArrayRef(node.integers("kernel_shape"))), window);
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

/// The fourth input is added before the activation.
static FailureOr<Tensor> importFusedConv(Node &node, Builder &b) {
  SmallVector<double> given = node.reals("activation_params");
  ArrayRef<double> parameters = given;
  Activation activation =
      findActivation(b, node.string("activation", "Affine"), parameters, parameters);
  FailureOr<Tensor> sums = b.hasFailed() ? FailureOr<Tensor>() : importConv(node, b);
  if (failed(sums))
    return failure();
  return map(b, node.hasInput(3) ? map(b, *sums, node.input(3), std::plus<>()) : *sums, activation);
}

static FailureOr<Tensors> importMaxPool(Node &node, Builder &b) {
  bool columnMajor = node.flag("storage_order", false);
  FailureOr<WindowPlacement> window = readPoolWindow(node, b, node.input(0));
  if (failed(window))
    return failure();
  Tensors results{maxPool(b, node.input(0), *window)};
  if (node.hasOutput(1))
    results.push_back(maxPoolIndices(b, node.input(0), *window, columnMajor));
  return results;
}

static FailureOr<Tensor> importAveragePool(Node &node, Builder &b) {
  FailureOr<WindowPlacement> window = readPoolWindow(node, b, node.input(0));
  if (failed(window))
    return failure();
  // Before opset 19, ONNX Runtime takes what a window has past the input for padding.
  if (node.getOpset() < 19 && !node.flag("ceil_mode", false))
    window->padOverhang();
  return averagePool(b, node.input(0), *window, node.flag("count_include_pad", false));
}

static double readNormOrder(Node &node) {
  return node.getOpset() < 2 ? node.real("p", 2) : static_cast<double>(node.integer("p", 2));
}

static FailureOr<Tensor> importLpPool(Node &node, Builder &b) {
  FailureOr<WindowPlacement> window = readPoolWindow(node, b, node.input(0));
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

static FailureOr<Tensor> importNhwcMaxPool(Node &node, Builder &b) {
  int64_t last = node.input(0).getRank() - 1;
  if (last < 2)
    return b.error("needs an image, but the input has shape " + toString(node.input(0).shape));
  Tensor image = moveAxis(b, node.input(0), last, 1);
  FailureOr<WindowPlacement> window = readPoolWindow(node, b, image);
  if (failed(window))
    return failure();
  return moveAxis(b, maxPool(b, image, *window), 1, last);
}

void addWindowOps(OpTable &ops) {
  ops.add("FusedConv", microsoftOp(2, "T T T T"), importFusedConv);
  ops.add("NhwcMaxPool", microsoftOp(1, "q"), importNhwcMaxPool);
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
