// Ops that read an image between its elements.

#include "frontends/Builder/Layers/Resize.h"
#include "frontends/Builder/Layers/Sample.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

/// The elements of an input that may be omitted or empty.
static Scalars readScalars(Node &node, Builder &b, size_t index, StringRef what) {
  if (!node.hasInput(index))
    return {};
  return b.getScalars(node.input(index), what).value_or(Scalars());
}

static Interpolation readResizeMode(Node &node) {
  using enum Interpolation;
  return node.choice<Interpolation>(
      "mode", {{"nearest", Nearest}, {"linear", Linear}, {"bilinear", Linear}, {"cubic", Cubic}});
}

/// Also Resize in opset 10, which was Upsample under a new name.
static FailureOr<Tensor> importUpsample(Node &node, Builder &b) {
  ResizeOptions options{.axes = llvm::to_vector(llvm::seq(node.input(0).getRank())),
                        .scales = readScalars(node, b, 1, "the scales"),
                        .filter = {readResizeMode(node)},
                        .rounding = NearestRounding::Simple,
                        .alignment = GridAlignment::Asymmetric};
  llvm::append_range(options.scales, node.reals("scales"));
  if (b.hasFailed())
    return failure();
  return resize(b, node.input(0), options);
}

static SmallVector<int64_t> readResizedAxes(Node &node, Builder &b) {
  int64_t rank = node.input(0).getRank();
  if (!node.has("axes"))
    return llvm::to_vector(llvm::seq(rank));
  SmallVector<int64_t> axes;
  for (int64_t given : node.integers("axes")) {
    int64_t axis = b.normalizeAxis(given, rank).value_or(0);
    b.require(!llvm::is_contained(axes, axis), "axis {0} is named twice", {axis});
    axes.push_back(axis);
  }
  return axes;
}

/// ONNX Runtime reads this only if it applies, and takes an empty one for the rounding of Upsample.
static NearestRounding readNearestRounding(Node &node) {
  using enum NearestRounding;
  if (node.string("nearest_mode", "floor").empty() ||
      readResizeMode(node) != Interpolation::Nearest)
    return Simple;
  return node.choice<NearestRounding>("nearest_mode", {{"round_prefer_floor", HalfDown},
                                                       {"round_prefer_ceil", HalfUp},
                                                       {"floor", Floor},
                                                       {"ceil", Ceil}});
}

static FailureOr<Tensor> importResize(Node &node, Builder &b) {
  ResizeOptions options{
      .axes = readResizedAxes(node, b),
      .scales = readScalars(node, b, 2, "the scales"),
      .sizes = node.dims("sizes", 3).value_or(Shape()),
      .aspect = node.choice<AspectPolicy>("keep_aspect_ratio_policy",
                                          {{"stretch", AspectPolicy::Stretch},
                                           {"not_larger", AspectPolicy::NotLarger},
                                           {"not_smaller", AspectPolicy::NotSmaller}}),
      .filter = {readResizeMode(node), node.real("cubic_coeff_a", -0.75)},
      .rounding = readNearestRounding(node),
      .tieTolerance = 1e-6F, // As in ONNX Runtime.
      .antialias = node.flag("antialias", false),
      .excludeOutside = node.flag("exclude_outside", false),
      .alignment =
          node.choice<GridAlignment>("coordinate_transformation_mode",
                                     {{"half_pixel", GridAlignment::HalfPixel},
                                      {"half_pixel_symmetric", GridAlignment::HalfPixelSymmetric},
                                      {"pytorch_half_pixel", GridAlignment::PytorchHalfPixel},
                                      {"tf_half_pixel_for_nn", GridAlignment::TfHalfPixel},
                                      {"align_corners", GridAlignment::AlignCorners},
                                      {"asymmetric", GridAlignment::Asymmetric},
                                      {"tf_crop_and_resize", GridAlignment::Crop}}),
      .extrapolation = node.real("extrapolation_value", 0)};
  if (options.alignment == GridAlignment::Crop)
    options.region = readScalars(node, b, 1, "the region");
  if (b.hasFailed())
    return failure();
  return resize(b, node.input(0), options);
}

static FailureOr<Tensor> importGridSample(Node &node, Builder &b) {
  using enum Interpolation;
  using enum SamplePadding;
  return gridSample(
      b, node.input(0), node.input(1),
      {.interpolation = node.choice<Interpolation>("mode", {{"linear", Linear},
                                                            {"bilinear", Linear},
                                                            {"nearest", Nearest},
                                                            {"cubic", Cubic},
                                                            {"bicubic", Cubic}}),
       .padding = node.choice<SamplePadding>(
           "padding_mode", {{"zeros", Zeros}, {"border", Border}, {"reflection", Reflection}}),
       .alignCorners = node.flag("align_corners", false)});
}

static FailureOr<Tensor> importAffineGrid(Node &node, Builder &b) {
  FailureOr<Shape> size = b.getDims(node.input(1), "the size");
  if (failed(size))
    return failure();
  if (size->size() < 3)
    return b.error("the size must be that of an image, but is " + toString(*size));
  return affineGrid(b, node.input(0), ArrayRef(*size).drop_front(2),
                    node.flag("align_corners", false));
}

static FailureOr<Tensor> importRoiAlign(Node &node, Builder &b) {
  bool halfPixel = node.getOpset() >= 16 &&
                   node.choice<bool>("coordinate_transformation_mode",
                                     {{"half_pixel", true}, {"output_half_pixel", false}});
  return roiAlign(b, node.input(0), node.input(1), node.input(2),
                  {.bins = {node.integer("output_height", 1), node.integer("output_width", 1),
                            node.real("spatial_scale", 1)},
                   .samples = node.integer("sampling_ratio", 0),
                   .takesMax = node.choice<bool>("mode", {{"avg", false}, {"max", true}}),
                   .halfPixel = halfPixel});
}

static FailureOr<Tensor> importMaxRoiPool(Node &node, Builder &b) {
  SmallVector<int64_t> bins = node.integers("pooled_shape");
  if (bins.size() != 2)
    return b.error("'pooled_shape' must be a height and a width");
  return maxRoiPool(b, node.input(0), node.input(1),
                    {bins[0], bins[1], node.real("spatial_scale", 1)});
}

static FailureOr<Tensor> importCropAndResize(Node &node, Builder &b) {
  FailureOr<SmallVector<int64_t>> size = b.getIntegers(node.input(3), "the size of a crop");
  if (failed(size) || size->size() != 2)
    return b.error("the size of a crop must be a height and a width");
  using enum Interpolation;
  return cropAndResize(
      b, node.input(0), node.input(1), node.input(2), {(*size)[0], (*size)[1]},
      node.choice<Interpolation>("mode", {{"bilinear", Linear}, {"nearest", Nearest}}),
      node.real("extrapolation_value", 0));
}

static FailureOr<Tensor> importDeformConv(Node &node, Builder &b) {
  return deformConv(b, node.input(0), node.input(1),
                    {node.input(2), node.optionalInput(4), node.integer("offset_group", 1)},
                    readConvOptions(node, b, 1, 3));
}

void addResampleOps(OpTable &ops) {
  ops.add("Upsample", {.since = 7}, importUpsample);
  ops.add("Resize", {.since = 10}, importUpsample);
  ops.add("Resize", {.since = 11}, importResize);
  ops.add("GridSample", {.since = 16}, importGridSample);
  ops.add("GridSample", microsoftOp(2, "T4 T4"), importGridSample);
  ops.add("CropAndResize", microsoftOp(4, "T4 T2 i1 i1"), importCropAndResize);
  ops.add("AffineGrid", {.since = 20}, importAffineGrid);
  ops.add("RoiAlign", {.since = 10}, importRoiAlign);
  ops.add("MaxRoiPool", {}, importMaxRoiPool);
  ops.add("DeformConv", {.since = 19}, importDeformConv);
}

} // namespace tensorc
