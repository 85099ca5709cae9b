#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/Conv.h"
#include "frontends/Builder/Layers/ConvTranspose.h"
#include "frontends/Builder/Layers/Pool.h"
#include "frontends/Builder/Layers/Sample.h"
#include "frontends/OpenVino/OpTable.h"

namespace tensorc::openvino {

static Window readWindow(Layer &layer) {
  auto autoPad = layer.choice<AutoPad>("auto_pad", {{"explicit", AutoPad::Explicit},
                                                    {"notset", AutoPad::Explicit},
                                                    {"valid", AutoPad::Valid},
                                                    {"same_upper", AutoPad::SameUpper},
                                                    {"same_lower", AutoPad::SameLower}});
  Window window{.strides = layer.integers("strides"),
                .dilations = layer.integers("dilations"),
                .autoPad = autoPad};
  if (autoPad == AutoPad::Explicit) {
    window.padsBefore = layer.integers("pads_begin");
    window.padsAfter = layer.integers("pads_end");
  }
  return window;
}

/// The weights of a layer with groups have them on an axis in front, which this merges away.
static FailureOr<Tensor> readWeights(Layer &layer, Builder &b, ConvOptions &options) {
  options.window = readWindow(layer);
  const Tensor &weights = layer.input(1);
  if (!layer.getRecord().type.starts_with_insensitive("Group"))
    return weights;
  if (weights.getRank() < 4 || !weights.shape[0].isConstant())
    return b.error(
        "the weights have shape " + toString(weights.shape) +
        ", which does not start with a static number of groups and two axes of channels");
  options.groups = weights.shape[0].getStaticSize();
  Shape merged(ArrayRef(weights.shape).drop_front());
  merged[0] = merged[0] * options.groups;
  return reshape(b, weights, merged);
}

static FailureOr<Tensor> importConvolution(Layer &layer, Builder &b) {
  ConvOptions options;
  FailureOr<Tensor> weights = readWeights(layer, b, options);
  if (failed(weights))
    return failure();
  return conv(b, layer.input(0), *weights, options);
}

static FailureOr<Tensor> importBackpropData(Layer &layer, Builder &b) {
  ConvTransposeOptions options{.outputPadding = layer.integers("output_padding")};
  FailureOr<Tensor> weights = readWeights(layer, b, options.conv);
  FailureOr<Shape> wanted = layer.dims(2);
  if (b.hasFailed())
    return failure();

  // The Same modes share out what must be cut to reach the wanted sizes, and cut nothing if there
  // are none. The other modes take their pads at the start, and the rest at the end.
  Window &window = options.conv.window;
  bool isSame = window.autoPad == AutoPad::SameUpper || window.autoPad == AutoPad::SameLower;
  if (isSame && !wanted->empty()) {
    // Here the odd one out is cut from the other end than in a convolution.
    window.autoPad = window.autoPad == AutoPad::SameUpper ? AutoPad::SameLower : AutoPad::SameUpper;
    options.outputShape = *wanted;
    return convTranspose(b, layer.input(0), *weights, options);
  }
  window.autoPad = AutoPad::Explicit;
  if (!wanted->empty())
    window.padsAfter.clear();
  FailureOr<Tensor> result = convTranspose(b, layer.input(0), *weights, options);
  if (failed(result) || wanted->empty())
    return result;
  if (wanted->size() + 2 != result->shape.size())
    return b.error("the output shape " + toString(*wanted) + " lacks a size for each spatial axis");
  Shape after(2, 0);
  for (auto [axis, size] : llvm::enumerate(*wanted))
    after.push_back(size - result->shape[axis + 2]);
  return pad(b, *result, Shape(after.size(), 0), after);
}

static FailureOr<Tensor> importDeformableConvolution(Layer &layer, Builder &b) {
  if (!layer.flag("bilinear_interpolation_pad", false))
    return b.error("only bilinear_interpolation_pad=true is supported");
  return deformConv(b, layer.input(0), layer.input(2),
                    {.offsets = layer.input(1),
                     .mask = layer.optionalInput(3),
                     .groups = layer.integer("deformable_group", 1)},
                    {.window = readWindow(layer), .groups = layer.integer("group", 1)});
}

static FailureOr<WindowPlacement> placePool(Layer &layer, Builder &b) {
  enum class Rounding : uint8_t { Floor, Ceil, CeilTorch };
  auto rounding = layer.choice<Rounding>(
      "rounding_type",
      {{"floor", Rounding::Floor}, {"ceil", Rounding::Ceil}, {"ceil_torch", Rounding::CeilTorch}});
  Window window = readWindow(layer);
  window.ceilMode = rounding != Rounding::Floor;
  window.keepsWindowInPadding = rounding == Rounding::Ceil;
  return placeWindow(b, layer.input(0), Shape(ArrayRef<int64_t>(layer.integers("kernel"))), window);
}

/// The indices count within the axes from `axis` on. A window that holds only padding points to the
/// start of its channel.
static FailureOr<Tensors> importMaxPool(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  FailureOr<WindowPlacement> window = placePool(layer, b);
  FailureOr<int64_t> axis = layer.axis("axis", 0, x.getRank());
  FailureOr<Type> type = layer.type("index_element_type", "i64");
  if (b.hasFailed())
    return failure();
  Dim span = max(product(ArrayRef(x.shape).drop_front(*axis)), 1);
  Dim channelSize = product(ArrayRef(x.shape).drop_front(2));
  Tensor offsets = maxPoolIndices(b, x, *window, /*columnMajor=*/false);
  Tensor indices = generateWith(b, {offsets}, offsets.shape, *type, [&](auto offset, auto at) {
    return max(offset[0].toIndex(), (at[0] * x.shape[1] + at[1]) * channelSize) % span;
  });
  return Tensors{maxPool(b, x, *window), indices};
}

static FailureOr<Tensor> importAvgPool(Layer &layer, Builder &b) {
  FailureOr<WindowPlacement> window = placePool(layer, b);
  if (failed(window))
    return failure();
  // What a window overhangs counts as padding, unless the layer has no pads at all.
  bool hasPads = llvm::any_of(llvm::concat<Dim>(window->before, window->after),
                              [](const Dim &amount) { return amount != 0; });
  if (hasPads)
    for (auto [after, overhang] : llvm::zip_equal(window->after, window->overhang))
      after = after + std::exchange(overhang, 0);
  bool excludesPadding = layer.flag("exclude-pad", layer.flag("exclude_pad", false));
  return averagePool(b, layer.input(0), *window, !excludesPadding);
}

void addWindowOps(OpTable &ops) {
  ops.add("AvgPool", {1, "f"}, importAvgPool);
  ops.add("Convolution", {1, "NN"}, importConvolution);
  ops.add("ConvolutionBackpropData", {1, "FF|i"}, importBackpropData);
  ops.add("DeformableConvolution", {8, "FFF|F"}, importDeformableConvolution);
  ops.add("GroupConvolution", {1, "NN"}, importConvolution);
  ops.add("GroupConvolutionBackpropData", {1, "FF|i"}, importBackpropData);
  ops.add("MaxPool", {1, "n"}, importMaxPool);
  for (auto [name, kind] : {std::make_pair("AdaptiveAvgPool", Reduction::Mean),
                            std::make_pair("AdaptiveMaxPool", Reduction::Max)}) {
    ops.add(name, {8, "fi"}, [kind](Layer &layer, Builder &b) -> FailureOr<Tensor> {
      FailureOr<Shape> sizes = layer.dims(1);
      if (failed(sizes))
        return failure();
      return adaptivePool(b, layer.input(0), *sizes, kind);
    });
  }
}

} // namespace tensorc::openvino
