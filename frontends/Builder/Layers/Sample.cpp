// Each op works channels-last, so that a vector of channels shares its coordinates and weights.

#include "frontends/Builder/Layers/Sample.h"

#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {

static Tensor toChannelsLast(Builder &b, const Tensor &x) {
  return moveAxis(b, x, 1, x.getRank() - 1);
}

static Tensor fromChannelsLast(Builder &b, const Tensor &x, Type elementType) {
  return moveAxis(b, convert(b, x, elementType), x.getRank() - 1, 1);
}

/// An index into a channels-last image, whose spatial entries are left for the taps to fill.
static Scalars getImageIndex(const Tensor &image, const Scalar &batch, const Scalar &channel) {
  Scalars at(image.getRank(), batch);
  at.back() = channel;
  return at;
}

static Scalar reflect(const Scalar &x, const Scalar &low, const Scalar &high) {
  Scalar period = (high - low) * 2;
  Scalar distance = abs(x - low);
  Scalar phase = distance - period * floor(distance / period);
  Scalar reflected = select(period > 0, low + min(phase, period - phase), low);
  return select((x < low) | (x > high), reflected, x);
}

static Taps getGridTaps(Builder &b, const Scalar &normalized, const Dim &size,
                        const GridSampleOptions &options) {
  Type type = normalized.getType();
  Scalar length = b.scalar(size, type);
  Scalar x = options.alignCorners ? (normalized + 1) * 0.5 * (length - 1)
                                  : ((normalized + 1) * length - 1) * 0.5;
  Scalar low = b.scalar(options.alignCorners ? 0 : -0.5, type);
  Scalar high = length - 1 - low;
  Filter filter{options.interpolation};
  if (options.interpolation == Interpolation::Nearest)
    x = roundEven(x);

  if (options.padding == SamplePadding::Zeros)
    return dropOutside(getTaps(x, filter), size);
  if (options.padding == SamplePadding::Border) {
    // Just outside, a cubic filter still reaches the element next to the edge.
    int64_t margin = options.interpolation == Interpolation::Cubic ? 1 : 0;
    return getTaps(clamp(x, -margin, length + (margin - 1)), filter);
  }
  Taps taps = getTaps(reflect(x, low, high), filter);
  if (options.interpolation == Interpolation::Cubic)
    for (Tap &tap : taps)
      tap.position = reflect(tap.position, low, high);
  return taps;
}

FailureOr<Tensor> gridSample(Builder &b, const Tensor &x, const Tensor &grid,
                             const GridSampleOptions &options) {
  int64_t spatialRank = x.getRank() - 2;
  if (spatialRank < 1 || grid.getRank() != x.getRank())
    return b.error("the input and the grid must have one rank of at least 3, but have shapes " +
                   toString(x.shape) + " and " + toString(grid.shape));
  if (failed(b.checkLength(spatialRank, limits::sampledAxes, "the spatial shape")))
    return failure();
  Shape shape = grid.shape;
  shape.front() = b.requireEqual(x.shape[0], grid.shape[0], "the batch sizes of input and grid");
  shape.back() = x.shape[1];
  b.requireEqual(grid.shape.back(), spatialRank, "the numbers of coordinates and of spatial axes");
  requireSamples(b, x.shape, shape);
  if (b.hasFailed())
    return failure();

  SmallVector<Access, 3> coordinates;
  for (int64_t axis : llvm::seq(spatialRank))
    coordinates.emplace_back(extractRow(b, grid, spatialRank + 1, spatialRank - 1 - axis));
  Tensor image = toChannelsLast(b, x);
  Type type = getComputeType(x.elementType.isF64() ? x.elementType : grid.elementType);
  Tensor result = generateWith(b, coordinates, shape, x.elementType, [&](auto point, auto at) {
    SmallVector<Taps, 0> taps;
    for (int64_t axis : llvm::seq(spatialRank))
      taps.push_back(getGridTaps(b, point[axis].to(type), x.shape[axis + 2], options));
    return interpolate(b, image, getImageIndex(image, at.front(), at.back()), 1, taps);
  });
  return fromChannelsLast(b, result, x.elementType);
}

FailureOr<Tensor> affineGrid(Builder &b, const Tensor &transform, ArrayRef<Dim> spatial,
                             bool alignCorners) {
  auto rank = static_cast<int64_t>(spatial.size());
  if (transform.getRank() != 3)
    return b.error("the transform must have rank 3, but has shape " + toString(transform.shape));
  b.require(both(eq(transform.shape[1], rank), eq(transform.shape[2], rank + 1)),
            "the transform is {0} by {1}, but there are {2} spatial axes",
            {transform.shape[1], transform.shape[2], rank});
  Shape shape = {transform.shape[0]};
  for (const Dim &size : spatial) {
    b.require(le(0, size), "a size is {0}, but must not be negative", {size});
    shape.push_back(size);
  }
  shape.push_back(rank);
  if (b.hasFailed())
    return failure();

  Type type = getComputeType(transform.elementType);
  return generate(b, shape, transform.elementType, [&](auto at) {
    auto getEntry = [&](int64_t column) {
      return b.extract(transform, {at.front(), at.back(), b.index(column)}).widen();
    };
    Scalar result = getEntry(rank);
    for (auto [axis, size] : llvm::enumerate(spatial)) {
      Scalar twice = toCoordinate(at[axis + 1], type) * 2;
      // An axis of size 1 is at both corners. ONNX Runtime takes the last.
      Scalar position = alignCorners ? select(b.index(size) > 1, twice / max(size - 1, 1) - 1, 1)
                                     : (twice + 1) / size - 1;
      result = result + getEntry(rank - 1 - axis) * position;
    }
    return result;
  });
}

/// The channels-last shape of the pooled regions, each of which is given by `columns` numbers.
static FailureOr<Shape> getPooledShape(Builder &b, const Tensor &x, const Tensor &regions,
                                       int64_t columns, const RegionOptions &options) {
  if (x.getRank() != 4 || regions.getRank() != 2)
    return b.error("needs an input of rank 4 and a matrix of regions, but has shapes " +
                   toString(x.shape) + " and " + toString(regions.shape));
  if (options.height < 1 || options.width < 1)
    return b.error("the pooled height and width must be positive");
  b.requireEqual(regions.shape[1], columns, "the given and needed numbers for each region");
  Shape shape = {regions.shape[0], options.height, options.width, x.shape[1]};
  requireSamples(b, x.shape, shape);
  if (b.hasFailed())
    return failure();
  return shape;
}

/// Pools regions one at a time, for when each needs its own number of samples.
static FailureOr<Tensor> poolEachRegion(Builder &b, ArrayRef<Dim> shape, Type type,
                                        function_ref<Tensor(const Dim &region)> pool) {
  FailureOr<Tensors> pooled =
      repeat(b, shape[0], {b.empty(shape, type)}, [&](const Dim &region, ArrayRef<Tensor> all) {
        return Tensors{insertSlice(b, pool(region), all[0], {region, 0, 0, 0})};
      });
  if (failed(pooled))
    return failure();
  return pooled->front();
}

namespace {
/// A region's extent along one axis of the image.
struct Span {
  Scalar start;
  Scalar binSize;
};
} // namespace

static Dim countSamples(Builder &b, const Span &span) {
  b.check(span.binSize < 0x1p24, "a region is too large or not a number");
  return b.createSize(max(ceil(span.binSize), 0).to(b.getI64Type()).getValue());
}

FailureOr<Tensor> roiAlign(Builder &b, const Tensor &x, const Tensor &regions, const Tensor &images,
                           const RoiAlignOptions &options) {
  FailureOr<Shape> shape = getPooledShape(b, x, regions, 4, options.bins);
  if (failed(shape))
    return failure();
  if (images.getRank() != 1 || options.samples < 0)
    return b.error("needs a vector of batch indices, and a sampling ratio that is not negative");
  b.requireEqual(images.shape[0], regions.shape[0], "the numbers of batch indices and regions");
  checkIndices(b, images, x.shape[0]);
  Tensor image = toChannelsLast(b, x);
  Type type = getComputeType(x.elementType);

  // Axis 1 of the image is y, which is the second coordinate of a corner.
  auto getSpan = [&](const Scalar &region, int64_t axis) {
    auto getEdge = [&](int64_t column) {
      return b.extract(regions, {region, b.index(column)}).to(type) * options.bins.scale -
             (options.halfPixel ? 0.5 : 0.0);
    };
    Scalar start = getEdge(2 - axis);
    Scalar length = getEdge(4 - axis) - start;
    return Span{start, (options.halfPixel ? length : max(length, 1)) / (*shape)[axis]};
  };
  auto pool = [&](const Dim &first, const Dim &count, ArrayRef<Dim> samples) {
    // The loops are over regions, the two axes of bins, channels, and the two axes of samples.
    SmallVector<Access, 2> coordinates;
    for (int64_t axis : {1, 2}) {
      Tensor table = generate(b, {count, (*shape)[axis], samples[axis - 1]}, type, [&](auto at) {
        Span span = getSpan(at[0] + first, axis);
        return span.start + toCoordinate(at[1], type) * span.binSize +
               (toCoordinate(at[2], type) + 0.5) * span.binSize / samples[axis - 1];
      });
      coordinates.emplace_back(table, ArrayRef<int64_t>{0, axis, axis + 3});
    }
    Dim total = product(samples);
    Scalar initial = options.takesMax ? select(b.index(total) > 0, getLowest(b, type), 0) : 0;
    Tensor init = b.full({count, (*shape)[1], (*shape)[2], (*shape)[3]}, type, initial);
    Tensor pooled = generic(b, coordinates, {init}, [&](auto in, auto at) -> Scalars {
      SmallVector<Taps, 0> taps;
      for (int64_t axis : {1, 2}) {
        const Scalar &coordinate = in[axis - 1];
        Scalar isOutside = (coordinate < -1) | (coordinate > image.shape[axis]);
        taps.push_back(getTaps(clamp(coordinate, 0, image.shape[axis] - 1), Filter{}));
        for (Tap &tap : taps.back())
          tap.weight = select(isOutside, 0, tap.weight);
      }
      Scalar batch = wrapIndex(b.extract(images, {at[0] + first}), x.shape[0]);
      Scalars source = getImageIndex(image, batch, at[3]);
      if (!options.takesMax)
        return {in[2] + interpolate(b, image, source, 1, taps)};
      Scalars terms = getWeightedElements(b, image, source, 1, taps);
      return {max(in[2], max(max(terms[0], terms[1]), max(terms[2], terms[3])))};
    })[0];
    if (options.takesMax)
      return pooled;
    return map(b, pooled, [&](const Scalar &sum) { return sum / max(total, 1); });
  };

  if (options.samples > 0)
    return fromChannelsLast(b, pool(0, (*shape)[0], {options.samples, options.samples}),
                            x.elementType);
  FailureOr<Tensor> pooled = poolEachRegion(b, *shape, type, [&](const Dim &region) {
    return pool(region, 1,
                {countSamples(b, getSpan(b.index(region), 1)),
                 countSamples(b, getSpan(b.index(region), 2))});
  });
  if (failed(pooled))
    return failure();
  return fromChannelsLast(b, *pooled, x.elementType);
}

FailureOr<Tensor> cropAndResize(Builder &b, const Tensor &x, const Tensor &boxes,
                                const Tensor &images, const RegionOptions &size,
                                Interpolation interpolation, double outside) {
  FailureOr<Shape> shape = getPooledShape(b, x, boxes, 4, size);
  if (failed(shape))
    return failure();
  b.requireEqual(images.shape[0], boxes.shape[0], "the numbers of batch indices and boxes");
  checkIndices(b, images, x.shape[0]);
  requireSamples(b, x.shape, *shape);
  Tensor image = toChannelsLast(b, x);
  Type type = getComputeType(x.elementType);
  Tensor crops = generateWith(b, {images}, *shape, type, [&](auto batch, auto at) {
    SmallVector<Taps, 2> taps;
    Scalar isInside = b.scalar(true, b.getI1Type());
    for (int64_t axis : {1, 2}) {
      Scalar start = b.extract(boxes, {at[0], b.index(axis - 1)}).to(type);
      Scalar end = b.extract(boxes, {at[0], b.index(axis + 1)}).to(type);
      Scalar last = b.scalar(image.shape[axis] - 1, type);
      Dim steps = (*shape)[axis] - 1;
      Scalar position =
          steps == 0 ? (start + end) * 0.5 * last
                     : start * last + toCoordinate(at[axis], type) * ((end - start) * last / steps);
      if (steps != 0)
        position = select(at[axis] == steps, end * last, position);
      isInside = isInside & (position >= 0) & (position <= last);
      bool isNearest = interpolation == Interpolation::Nearest;
      taps.push_back(getTaps(isNearest ? floor(position + 0.5) : position, {interpolation}));
    }
    Scalars source = getImageIndex(image, wrapIndex(batch[0], x.shape[0]), at[3]);
    return select(isInside, interpolate(b, image, source, 1, taps), outside);
  });
  return fromChannelsLast(b, crops, x.elementType);
}

FailureOr<Tensor> maxRoiPool(Builder &b, const Tensor &x, const Tensor &regions,
                             const RegionOptions &options) {
  FailureOr<Shape> shape = getPooledShape(b, x, regions, 5, options);
  if (failed(shape))
    return failure();
  Tensor images = convert(b, extractRow(b, regions, 1, 0), b.getI64Type());
  checkIndices(b, images, x.shape[0]);
  Tensor image = toChannelsLast(b, x);
  Type type = getComputeType(x.elementType);

  FailureOr<Tensor> pooled = poolEachRegion(b, *shape, type, [&](const Dim &region) {
    auto getEdge = [&](int64_t column) {
      Scalar edge = b.extract(regions, {b.index(region), b.index(column)}).to(type) * options.scale;
      return select(edge < 0, ceil(edge - 0.5), floor(edge + 0.5));
    };
    // For each bin, the positions that it covers, filled up with -1.
    SmallVector<Access, 2> positions;
    for (int64_t axis : {1, 2}) {
      Scalar start = getEdge(3 - axis);
      Span span{start, max(getEdge(5 - axis) - start + 1, 1) / (*shape)[axis]};
      Dim size = image.shape[axis];
      Shape tableShape = {(*shape)[axis], min(countSamples(b, span) + 2, size)};
      Tensor table = generate(b, tableShape, b.getI64Type(), [&](auto at) {
        Scalar bin = toCoordinate(at[0], type);
        Scalar position = max(start + floor(bin * span.binSize), 0) + toCoordinate(at[1], type);
        return select(position < min(start + ceil((bin + 1) * span.binSize), size), position, -1);
      });
      positions.emplace_back(table, ArrayRef<int64_t>{axis, axis + 3});
    }
    Scalar batch = wrapIndex(b.extract(images, {b.index(region)}), x.shape[0]);
    Scalar lowest = getLowest(b, type);
    Tensor init = b.full({1, (*shape)[1], (*shape)[2], (*shape)[3]}, type, lowest);
    Tensor greatest = generic(b, positions, {init}, [&](auto in, auto at) -> Scalars {
      Scalar element = b.extract(image, {batch, wrapIndex(in[0], image.shape[1]),
                                         wrapIndex(in[1], image.shape[2]), at[3]});
      return {max(in[2], select((in[0] < 0) | (in[1] < 0), lowest, element.widen()))};
    })[0];
    return map(b, greatest, [&](const Scalar &value) { return select(value == lowest, 0, value); });
  });
  if (failed(pooled))
    return failure();
  return fromChannelsLast(b, *pooled, x.elementType);
}

/// What each tap reads: `[batch, spatial..., taps, offset groups, channels of a group]`.
static Tensor sampleColumns(Builder &b, const Tensor &x, const WindowPlacement &window,
                            const Deformation &deformation) {
  int64_t rank = x.getRank() - 2;
  Dim taps = product(window.kernel);
  Dim channels = floorDiv(x.shape[1], deformation.groups);
  Shape shape = {x.shape[0]};
  llvm::append_range(shape, window.output);
  shape.append({taps, deformation.groups, channels});
  requireSamples(b, x.shape, shape);

  Tensor image = toChannelsLast(b, x);
  Type type = getComputeType(x.elementType);
  return generate(b, shape, type, [&](auto at) {
    Scalar group = at[rank + 2];
    Scalar slot = group * taps + at[rank + 1];
    auto read = [&](const Tensor &source, const Scalar &channel) {
      Scalars index = {at[0], channel};
      llvm::append_range(index, at.slice(1, rank));
      return b.extract(source, index).widen();
    };
    SmallVector<Taps, 0> neighbours;
    for (int64_t axis : llvm::seq(rank)) {
      Scalar tap = at[rank + 1] / product(ArrayRef(window.kernel).drop_front(axis + 1)) %
                   window.kernel[axis];
      Scalar regular =
          at[axis + 1] * window.strides[axis] + tap * window.dilations[axis] - window.before[axis];
      Scalar moved = toCoordinate(regular, type) + read(deformation.offsets, slot * rank + axis);
      neighbours.push_back(dropOutside(getTaps(moved, Filter{}), x.shape[axis + 2]));
    }
    Scalars source = getImageIndex(image, at[0], group * channels + at.back());
    Scalar sample = interpolate(b, image, source, 1, neighbours);
    return deformation.mask ? sample * read(*deformation.mask, slot) : sample;
  });
}

FailureOr<Tensor> deformConv(Builder &b, const Tensor &x, const Tensor &weights,
                             const Deformation &deformation, const ConvOptions &options) {
  int64_t rank = x.getRank() - 2;
  if (rank < 1 || weights.getRank() != x.getRank() || options.groups < 1 || deformation.groups < 1)
    return b.error(
        "needs an input and weights of one rank of at least 3, and positive group counts");
  if (failed(b.checkLength(rank, limits::sampledAxes, "the spatial shape")))
    return failure();
  FailureOr<WindowPlacement> window =
      placeWindow(b, x, ArrayRef(weights.shape).drop_front(2), options.window);
  if (failed(window))
    return failure();
  Dim taps = product(window->kernel);
  auto requireShape = [&](const Tensor &tensor, const Dim &channels, StringRef name) {
    Shape expected = {x.shape[0], channels};
    llvm::append_range(expected, window->output);
    b.require(eq(tensor.getRank(), x.getRank()), "the " + name + " must have the input's rank");
    for (auto [actual, size] : llvm::zip(tensor.shape, expected))
      b.requireEqual(actual, size, "the given and needed sizes of the " + name);
  };
  requireShape(deformation.offsets, taps * deformation.groups * rank, "offsets");
  if (deformation.mask)
    requireShape(*deformation.mask, taps * deformation.groups, "mask");
  b.requireEqual(x.shape[1], weights.shape[1] * options.groups,
                 "the channels of input and weights");
  b.require(both(eq(mod(x.shape[1], deformation.groups), 0),
                 eq(mod(weights.shape[0], options.groups), 0)),
            "the groups must divide the channels and the filters");
  if (b.hasFailed())
    return failure();

  enum Loop : int64_t { Row, Group, Filter, Tap, Channel };
  Shape shape = {x.shape[0]};
  llvm::append_range(shape, window->output);
  Dim rows = product(shape);
  Dim filters = floorDiv(weights.shape[0], options.groups);
  Tensor columns = reshape(b, sampleColumns(b, x, *window, deformation),
                           {rows, taps, options.groups, weights.shape[1]});
  Tensor grouped = reshape(b, widen(b, weights), {options.groups, filters, weights.shape[1], taps});
  Tensor result = contract(b, Access(columns, ArrayRef<int64_t>{Row, Tap, Group, Channel}),
                           Access(grouped, ArrayRef<int64_t>{Group, Filter, Channel, Tap}),
                           {rows, options.groups, filters}, {Row, Group, Filter});
  shape.push_back(weights.shape[0]);
  result = reshape(b, result, shape);
  if (options.bias)
    result = map(b, result, *options.bias, std::plus<>());
  return fromChannelsLast(b, result, x.elementType);
}

} // namespace tensorc
