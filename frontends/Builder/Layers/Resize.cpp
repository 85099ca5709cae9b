// Nearest is one gather. The other filters are separable, and take a pass for each axis.
// Coordinates are f32, as in ONNX Runtime, because their rounding decides which element is nearest.

#include "frontends/Builder/Layers/Resize.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Remap.h"
#include "frontends/Builder/Math/Reduce.h"

#include <cmath>

namespace tensorc {
namespace {

struct ResizedAxis {
  int64_t axis;
  Dim from;
  Dim to;
  Scalar scale;
  /// `from * scale`, which may be a fraction.
  Scalar extent;
  Scalar regionStart;
  Scalar regionEnd;
  /// What antialiasing multiplies distances by.
  Scalar filterScale;
};

class Resizer {
public:
  Resizer(Builder &b, const ResizeOptions &options) : b(b), options(options) {}

  SmallVector<ResizedAxis, 0> plan(ArrayRef<Dim> shape);
  Tensor pickNearest(const Tensor &x, ArrayRef<ResizedAxis> axes);
  Tensor filterAxis(const Tensor &x, const ResizedAxis &axis);

private:
  Scalar real(const Scalar &value) { return b.scalar(value, b.getF32Type()); }
  Dim toSize(const Scalar &extent);
  Dim scaleSize(const Dim &size, const Scalar &scale);
  void resetIdleScales(MutableArrayRef<ResizedAxis> axes);
  Scalar locate(const ResizedAxis &axis, const Scalar &index);
  Scalar round(const ResizedAxis &axis, const Scalar &coordinate);
  Scalar extrapolate(const ResizedAxis &axis, const Scalar &coordinate, const Scalar &element);
  Tensor filterAxisWidely(const Tensor &x, const ResizedAxis &axis, ArrayRef<Dim> shape);

  Builder &b;
  const ResizeOptions &options;
};

} // namespace

static constexpr int64_t vectorOfChannels = 8;

Dim Resizer::toSize(const Scalar &extent) {
  // Coordinates pass through i32.
  b.check((extent >= 0) & (extent < 0x1p31), "a resized axis must have fewer than 2^31 elements");
  if (std::optional<double> constant = extent.getConstant())
    return b.hasFailed() ? 0 : static_cast<int64_t>(*constant);
  return b.createSize(extent.to(b.getI64Type()).getValue());
}

Dim Resizer::scaleSize(const Dim &size, const Scalar &scale) {
  b.check(scale > 0, "scales must be positive");
  // The usual factors are exact in binary, so sizes stay related to the input's.
  constexpr int64_t denominator = 64;
  if (std::optional<double> factor = scale.getConstant(); factor && *factor > 0 && *factor < 0x1p16)
    if (double numerator = *factor * denominator; numerator == std::floor(numerator))
      return floorDiv(size * static_cast<int64_t>(numerator), denominator);
  return toSize(real(size) * select(scale == 1, scale, scale + options.scaleSlack));
}

void Resizer::resetIdleScales(MutableArrayRef<ResizedAxis> axes) {
  auto isIdle = [&](const ResizedAxis &axis) {
    // Halving and doubling change every size but 0, and are faster if they stay constants.
    double scale = axis.scale.getConstant().value_or(1);
    return (b.index(axis.from) == axis.to) & (scale > 0.5 && scale < 2);
  };
  Scalar allAreIdle = true;
  for (const ResizedAxis &axis : axes)
    allAreIdle = allAreIdle & isIdle(axis);
  for (ResizedAxis &axis : axes) {
    Scalar resets = options.antialias || options.skipsIdleAxes ? isIdle(axis) : allAreIdle;
    axis.scale = select(resets, 1, axis.scale);
    axis.extent = select(resets, axis.from, axis.extent);
  }
}

SmallVector<ResizedAxis, 0> Resizer::plan(ArrayRef<Dim> shape) {
  Scalars scales = llvm::map_to_vector<4>(options.scales, [&](const Scalar &s) { return real(s); });
  for (auto [axis, size] : llvm::zip(options.axes, options.sizes)) {
    b.require(le(0, size), "a size is {0}, but must not be negative", {size});
    scales.push_back(real(size) / real(shape[axis]));
  }
  bool keepsAspect = !options.sizes.empty() && options.aspect != AspectPolicy::Stretch;
  if (keepsAspect) {
    Scalar common = scales.front();
    for (const Scalar &scale : scales)
      common = options.aspect == AspectPolicy::NotLarger ? min(common, scale) : max(common, scale);
    scales.assign(scales.size(), common);
  }

  SmallVector<ResizedAxis, 0> axes;
  for (auto [i, axis] : llvm::enumerate(options.axes)) {
    ResizedAxis resized{axis, shape[axis], 0, scales[i], real(shape[axis]) * scales[i]};
    bool isIdentity = resized.scale.getConstant() == 1.0;
    if (keepsAspect) {
      resized.to = toSize(resized.extent + 0.5);
    } else if (options.sizes.empty()) {
      resized.to = scaleSize(resized.from, resized.scale);
      if (options.refitsScales)
        resized.scale = real(resized.to) / real(resized.from);
    } else {
      resized.to = options.sizes[i];
      resized.extent = real(resized.to);
      isIdentity = b.proves(eq(resized.from, resized.to));
    }
    if (options.alignment == GridAlignment::Crop) {
      resized.regionStart = real(options.region[i]);
      resized.regionEnd = real(options.region[i + options.axes.size()]);
      isIdentity &=
          resized.regionStart.getConstant() == 0.0 && resized.regionEnd.getConstant() == 1.0;
    }
    if (!isIdentity)
      axes.push_back(resized);
  }
  if (keepsAspect || options.sizes.empty())
    resetIdleScales(axes);
  Scalar anyShrinks = b.scalar(false, b.getI1Type());
  for (const ResizedAxis &axis : axes)
    anyShrinks = anyShrinks | (axis.scale < 1);
  for (ResizedAxis &axis : axes)
    axis.filterScale = select(anyShrinks & options.narrowsFilter, axis.scale, min(axis.scale, 1));
  return axes;
}

/// The coordinate in the input of an index in the result.
Scalar Resizer::locate(const ResizedAxis &axis, const Scalar &index) {
  Scalar x = toCoordinate(index, b.getF32Type());
  Scalar last = real(axis.from - 1);
  Scalar steps = real(axis.to - 1);
  switch (options.alignment) {
  case GridAlignment::HalfPixel:
    return (x + 0.5) / axis.scale - 0.5;
  case GridAlignment::HalfPixelSymmetric: {
    // ONNX Runtime adds the offset of this one in f64.
    Scalar offset = real(axis.from) * 0.5 * (1 - real(axis.to) / axis.extent);
    return real((x.to(b.getF64Type()) + 0.5) / axis.scale + offset - 0.5);
  }
  case GridAlignment::PytorchHalfPixel:
    return select(steps > 0, (x + 0.5) / axis.scale - 0.5, 0);
  case GridAlignment::TfHalfPixel:
    return select(axis.scale == 1, x, (x + 0.5) / axis.scale);
  case GridAlignment::AlignCorners:
    return select(steps > 0, x * last / steps, 0);
  case GridAlignment::Asymmetric:
    return x / axis.scale;
  case GridAlignment::Crop:
    return select(steps > 0,
                  axis.regionStart * last + x * (axis.regionEnd - axis.regionStart) * last / steps,
                  (axis.regionStart + axis.regionEnd) * 0.5 * last);
  }
  llvm_unreachable("unknown alignment");
}

Scalar Resizer::round(const ResizedAxis &axis, const Scalar &coordinate) {
  Scalar below = floor(coordinate);
  Scalar pastHalf = coordinate - below - 0.5;
  switch (options.rounding) {
  case NearestRounding::HalfDown:
    return select(pastHalf > options.tieTolerance, below + 1, below);
  case NearestRounding::HalfUp:
    return select(pastHalf < -options.tieTolerance, below, below + 1);
  case NearestRounding::Floor:
    return below;
  case NearestRounding::Ceil:
    return ceil(coordinate);
  case NearestRounding::Simple:
    return select(axis.scale < 1, ceil(coordinate), below);
  }
  llvm_unreachable("unknown rounding");
}

Scalar Resizer::extrapolate(const ResizedAxis &axis, const Scalar &coordinate,
                            const Scalar &element) {
  if (options.alignment != GridAlignment::Crop)
    return element;
  return select((coordinate < 0) | (coordinate > axis.from - 1),
                real(options.extrapolation).to(element.getType()), element);
}

Tensor Resizer::pickNearest(const Tensor &x, ArrayRef<ResizedAxis> axes) {
  Shape shape = x.shape;
  for (const ResizedAxis &axis : axes)
    shape[axis.axis] = axis.to;
  auto numbers = llvm::map_to_vector(axes, std::mem_fn(&ResizedAxis::axis));
  Tensor picked = remap(b, x, shape, numbers, [&](int64_t number, const Scalar &index) {
    const ResizedAxis &axis = axes[llvm::find(numbers, number) - numbers.begin()];
    return toClampedIndex(round(axis, locate(axis, index)), axis.from);
  });
  if (options.alignment != GridAlignment::Crop)
    return picked;
  return generateWith(b, {picked}, shape, x.elementType, [&](auto in, auto at) {
    Scalar element = in[0];
    for (const ResizedAxis &axis : axes)
      element = extrapolate(axis, locate(axis, at[axis.axis]), element);
    return element;
  });
}

/// The weighted sums of the elements at `positions` of an axis. Both tables are `[result, taps]`.
static Tensor addTaps(Builder &b, const Tensor &x, int64_t axis, const Tensor &positions,
                      const Tensor &weights) {
  // Transposing twice costs less than gathering each tap.
  int64_t last = x.getRank() - 1;
  if (axis == last && last > 0 && x.shape[last - 1].getBounds().max >= vectorOfChannels)
    return moveAxis(b, addTaps(b, moveAxis(b, x, last, last - 1), last - 1, positions, weights),
                    last - 1, last);
  Shape shape = x.shape;
  shape[axis] = weights.shape[0];
  std::array loops = {axis, x.getRank()};
  return generic(b, {Access(positions, loops), Access(weights, loops)},
                 {b.full(shape, x.elementType, 0)}, [&](auto in, auto at) -> Scalars {
                   Scalars source(at.drop_back());
                   source[axis] = b.index(in[0]);
                   return {in[2] + weigh(in[1], b.extract(x, source))};
                 })[0];
}

/// With antialiasing the number of taps follows from the scale, so their weights are a table.
Tensor Resizer::filterAxisWidely(const Tensor &x, const ResizedAxis &axis, ArrayRef<Dim> shape) {
  Scalar shrink = select(real(axis.to) > 0, axis.filterScale, 1);
  Dim reach = toSize(ceil(options.filter.getRadius() / shrink));
  auto getPosition = [&](const Scalar &center, const Scalar &tap) {
    return floor(center) + toCoordinate(tap + (1 - reach), b.getF32Type());
  };
  Tensor weights = generate(b, {axis.to, 2 * reach}, x.elementType, [&](auto at) {
    Scalar center = locate(axis, at[0]);
    Scalar position = getPosition(center, at[1]);
    Taps tap = {{position, options.filter.getWeight((position - center) * shrink)}};
    return (options.excludeOutside ? dropOutside(tap, axis.from) : tap).front().weight;
  });
  weights = map(b, weights, reduce(b, weights, Reduction::Sum, {1}, /*keepDims=*/true),
                [](const Scalar &weight, const Scalar &total) {
                  return select(total == 0, 0, weight / total);
                });

  Tensor positions = generate(b, weights.shape, b.getI32Type(), [&](auto at) {
    return toClampedIndex(getPosition(locate(axis, at[0]), at[1]), axis.from);
  });
  Tensor sums = addTaps(b, x, axis.axis, positions, weights);
  if (options.alignment != GridAlignment::Crop)
    return sums;
  return generateWith(b, {sums}, shape, x.elementType, [&](auto sum, auto at) {
    return extrapolate(axis, locate(axis, at[axis.axis]), sum[0]);
  });
}

Tensor Resizer::filterAxis(const Tensor &x, const ResizedAxis &axis) {
  Shape shape = x.shape;
  shape[axis.axis] = axis.to;
  if (options.antialias && axis.filterScale.getConstant() != 1.0)
    return filterAxisWidely(x, axis, shape);
  return generate(b, shape, x.elementType, [&](auto at) {
    Scalar center = locate(axis, at[axis.axis]);
    Taps taps = getTaps(center.to(x.elementType), options.filter);
    if (options.excludeOutside) {
      taps = dropOutside(taps, axis.from);
      Scalar total = 0;
      for (const Tap &tap : taps)
        total = total + tap.weight;
      for (Tap &tap : taps)
        tap.weight = tap.weight / total;
    }
    return extrapolate(axis, center, interpolate(b, x, Scalars(at), axis.axis, {taps}));
  });
}

static Tensor resizeAxes(Builder &b, const Tensor &x, ArrayRef<ResizedAxis> axes,
                         const ResizeOptions &options) {
  Resizer resizer(b, options);
  if (options.filter.kind == Interpolation::Nearest)
    return resizer.pickNearest(x, axes);
  bool isReal = isFloat(x.elementType);
  bool isWide = x.elementType.getIntOrFloatBitWidth() > 16;
  Tensor result = isReal ? widen(b, x) : convert(b, x, isWide ? b.getF64Type() : b.getF32Type());
  // The innermost axis needs gathers, so it goes where the image is smallest: after the outer axes
  // that shrink, and before those that grow.
  auto goesFirst = [&](const ResizedAxis &axis) {
    return axis.axis + 1 < x.getRank() && axis.scale.getConstant().value_or(1) < 1;
  };
  for (const ResizedAxis &axis : llvm::make_filter_range(axes, goesFirst))
    result = resizer.filterAxis(result, axis);
  for (const ResizedAxis &axis : llvm::reverse(axes))
    if (!goesFirst(axis))
      result = resizer.filterAxis(result, axis);
  if (isReal)
    return convert(b, result, x.elementType);
  return map(b, {result}, x.elementType, [&](auto in) {
    return clamp(roundEven(in[0]), getLowest(b, x.elementType).to(result.elementType),
                 getHighest(b, x.elementType).to(result.elementType));
  });
}

FailureOr<Tensor> resize(Builder &b, const Tensor &x, const ResizeOptions &options) {
  size_t count = options.axes.size();
  if (options.scales.empty() == options.sizes.empty() ||
      options.scales.size() + options.sizes.size() != count)
    return b.error("needs either " + Twine(count) + " scales or " + Twine(count) +
                   " sizes, but has " + Twine(options.scales.size()) + " and " +
                   Twine(options.sizes.size()));
  if (options.alignment == GridAlignment::Crop && options.region.size() != 2 * count)
    return b.error("cropping needs a region of " + Twine(2 * count) + " numbers");

  SmallVector<ResizedAxis, 0> axes = Resizer(b, options).plan(x.shape);
  for (const ResizedAxis &axis : axes)
    requireSamples(b, axis.from, axis.to);
  if (b.hasFailed())
    return failure();
  if (axes.empty())
    return x;

  // A feature map is resized channels-last, like the convolutions around it: a vector of channels
  // then shares one coordinate and is contiguous.
  bool isFeatureMap = llvm::all_of(axes, [](const ResizedAxis &axis) { return axis.axis >= 2; }) &&
                      x.shape[1].getBounds().min >= vectorOfChannels;
  if (!isFeatureMap)
    return resizeAxes(b, x, axes, options);
  for (ResizedAxis &axis : axes)
    --axis.axis;
  int64_t last = x.getRank() - 1;
  return moveAxis(b, resizeAxes(b, moveAxis(b, x, 1, last), axes, options), last, 1);
}

} // namespace tensorc
