#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Layers/Resize.h"
#include "frontends/Builder/Layers/Sample.h"
#include "frontends/OpenVino/OpTable.h"

namespace tensorc::openvino {

static void readFilter(Layer &layer, ResizeOptions &options) {
  enum class Mode : uint8_t { Nearest, Linear, LinearOnnx, Cubic, LinearPillow, CubicPillow };
  auto mode = layer.choice<Mode>("mode", {{"nearest", Mode::Nearest},
                                          {"linear", Mode::Linear},
                                          {"linear_onnx", Mode::LinearOnnx},
                                          {"cubic", Mode::Cubic},
                                          {"bilinear_pillow", Mode::LinearPillow},
                                          {"bicubic_pillow", Mode::CubicPillow}});
  bool isPillow = mode == Mode::LinearPillow || mode == Mode::CubicPillow;
  if (mode == Mode::Nearest)
    options.filter.kind = Interpolation::Nearest;
  if (mode == Mode::Cubic || mode == Mode::CubicPillow)
    options.filter = {Interpolation::Cubic, layer.real("cube_coeff", -0.75)};
  options.antialias = isPillow || (mode == Mode::Linear && layer.flag("antialias", false));
  options.excludeOutside = options.antialias;
  options.narrowsFilter = !isPillow;
  options.refitsScales = isPillow;
  if (!isPillow)
    options.alignment = layer.choice<GridAlignment>(
        "coordinate_transformation_mode", {{"half_pixel", GridAlignment::HalfPixel},
                                           {"pytorch_half_pixel", GridAlignment::PytorchHalfPixel},
                                           {"asymmetric", GridAlignment::Asymmetric},
                                           {"tf_half_pixel_for_nn", GridAlignment::TfHalfPixel},
                                           {"align_corners", GridAlignment::AlignCorners}});
  options.rounding = layer.choice<NearestRounding>(
      "nearest_mode", {{"round_prefer_floor", NearestRounding::HalfDown},
                       {"round_prefer_ceil", NearestRounding::HalfUp},
                       {"floor", NearestRounding::Floor},
                       {"ceil", NearestRounding::Ceil},
                       {"simple", NearestRounding::Simple}});
}

/// Opset 4 has inputs for both sizes and scales, and opset 11 one input for either.
static FailureOr<Tensor> importInterpolate(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  bool hasBoth = layer.getOpset() < 11;
  size_t axesInput = hasBoth ? 3 : 2;
  FailureOr<SmallVector<int64_t>> axes = layer.axes(axesInput, x.getRank());
  if (failed(axes))
    return failure();
  ResizeOptions options{.axes = layer.hasInput(axesInput) ? *axes
                                                          : llvm::to_vector(llvm::seq(x.getRank())),
                        .scaleSlack = 1e-6,
                        .skipsIdleAxes = true};
  readFilter(layer, options);

  if (layer.choice<bool>("shape_calculation_mode", {{"sizes", true}, {"scales", false}})) {
    options.sizes = layer.dims(1).value_or(Shape());
  } else {
    Tensor scales = convert(b, layer.input(hasBoth ? 2 : 1), b.getF32Type());
    options.scales = b.getScalars(scales, "the scales").value_or(Scalars());
  }
  auto readPads = [&](const char *name) {
    Shape amounts(ArrayRef<int64_t>(layer.integers(name)));
    amounts.resize(x.getRank());
    return amounts;
  };
  if (b.hasFailed() || options.sizes.size() + options.scales.size() != options.axes.size())
    return b.error("it needs a size or a scale for each of " + Twine(options.axes.size()) +
                   " axes");
  return resize(b, pad(b, x, readPads("pads_begin"), readPads("pads_end")), options);
}

static FailureOr<Tensor> importGridSample(Layer &layer, Builder &b) {
  return gridSample(
      b, layer.input(0), layer.input(1),
      {.interpolation = layer.choice<Interpolation>("mode", {{"bilinear", Interpolation::Linear},
                                                             {"bicubic", Interpolation::Cubic},
                                                             {"nearest", Interpolation::Nearest}}),
       .padding =
           layer.choice<SamplePadding>("padding_mode", {{"zeros", SamplePadding::Zeros},
                                                        {"border", SamplePadding::Border},
                                                        {"reflection", SamplePadding::Reflection}}),
       .alignCorners = layer.flag("align_corners", false)});
}

static FailureOr<Tensor> importRoiAlign(Layer &layer, Builder &b) {
  enum class Alignment : uint8_t { Asymmetric, AfterScaling, BeforeAndAfter };
  auto alignment =
      layer.choice<Alignment>("aligned_mode", {{"asymmetric", Alignment::Asymmetric},
                                               {"half_pixel_for_nn", Alignment::AfterScaling},
                                               {"half_pixel", Alignment::BeforeAndAfter}});
  Tensor regions = layer.input(1);
  if (alignment == Alignment::BeforeAndAfter)
    regions = map(b, regions, [](const Scalar &coordinate) { return coordinate + 0.5; });
  return roiAlign(
      b, layer.input(0), regions, layer.input(2),
      {.bins = {layer.integer("pooled_h"), layer.integer("pooled_w"), layer.real("spatial_scale")},
       .samples = layer.integer("sampling_ratio"),
       .takesMax = layer.choice<bool>("mode", {{"avg", false}}),
       .halfPixel = alignment != Alignment::Asymmetric});
}

void addImageOps(OpTable &ops) {
  ops.add("GridSample", {9, "tf"}, importGridSample);
  ops.add("Interpolate", {4, "nif|i"}, importInterpolate);
  ops.add("Interpolate", {11, "nn|i"}, importInterpolate);
  ops.add("ROIAlign", {3, "FFi"}, importRoiAlign);
}

} // namespace tensorc::openvino
