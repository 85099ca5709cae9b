// A transposed convolution as ordinary ones, with no zeros put between the inputs. Nor may a zero
// that stands for a missing tap meet an infinity, which it would turn into NaN.
//
// With stride s, output `q * s + r` is the sum over t of `x[q - t] * w[r + t * s]`. So each phase r
// is a convolution with every s-th tap, and phases with equally many taps are the filters of a
// single one. If the stride divides the kernel, that is all of them. Channels-last, moving the
// phases from the filters to the innermost spatial axis is only a reshape.

#include "frontends/Builder/Layers/ConvTranspose.h"

#include "compiler/Support/Winograd.h"
#include "frontends/Builder/Control/Control.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Rearrange.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/Builder/Math/Reduce.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <numeric>

namespace tensorc {
namespace {
/// Consecutive phases of an axis that one convolution computes.
struct PhaseRun {
  int64_t firstPhase;
  int64_t phases;
  /// The first tap of the first phase. Those of the other phases follow it.
  int64_t firstTap;
  int64_t taps;
  /// The convolution's padding.
  int64_t before;
  int64_t after;
};

struct PhasedAxis {
  int64_t phases;
  /// How far apart the taps of a phase are in the kernel, and in the input.
  int64_t tapStep;
  int64_t dilation;
  /// A phase that no tap reaches is in none of them.
  SmallVector<PhaseRun, 2> runs;
  /// The length of each phase.
  Dim length;
  /// The part of the interleaved phases that is the result. It may reach outside them.
  Dim start;
  Dim size;
};
} // namespace

/// The start and the size of the result, on the axis that has every output which a tap reaches.
static std::pair<Dim, Dim> placeResult(const Dim &input, const Dim &kernel, int64_t axis,
                                       const Window &window, const ConvTransposeOptions &options) {
  int64_t stride = window.strides[axis];
  Dim full = (input - 1) * stride + (kernel - 1) * window.dilations[axis] + 1 +
             (options.outputPadding.empty() ? 0 : options.outputPadding[axis]);
  bool isSame = window.autoPad == AutoPad::SameUpper || window.autoPad == AutoPad::SameLower;
  if (isSame || !options.outputShape.empty()) {
    Dim size = options.outputShape.empty() ? input * stride : options.outputShape[axis];
    Dim cut = max(full - size, 0);
    return {window.autoPad == AutoPad::SameUpper ? floorDiv(cut, 2) : ceilDiv(cut, 2), size};
  }
  if (window.autoPad == AutoPad::Valid)
    return {0, full};
  return {window.padsBefore[axis], full - window.padsBefore[axis] - window.padsAfter[axis]};
}

static FailureOr<PhasedAxis> planAxis(Builder &b, const Dim &input, int64_t kernel, int64_t axis,
                                      const Window &window, const ConvTransposeOptions &options) {
  auto [start, size] = placeResult(input, kernel, axis, window, options);
  int64_t dilation = window.dilations[axis];
  // A single input may have any stride. With the kernel's, no tap meets padding.
  int64_t stride = input == 1 && dilation == 1 ? kernel : window.strides[axis];
  // Positions that would be cut whole are not computed.
  int64_t reach = (kernel - 1) * dilation / stride;
  auto countSkipped = [&](const Dim &cut) {
    return std::clamp<int64_t>(cut.getConstant().value_or(0) / stride, 0, reach);
  };
  int64_t skipped = countSkipped(start);
  int64_t growth = reach - skipped - countSkipped((input + reach) * stride - start - size);
  int64_t common = std::gcd(stride, dilation);
  PhasedAxis plan{.phases = stride,
                  .tapStep = stride / common,
                  .dilation = dilation / common,
                  .length = input + growth,
                  .start = start - skipped * stride,
                  .size = size};

  for (int64_t tap = 0; tap < std::min(kernel, plan.tapStep); tap += plan.runs.back().phases) {
    if (failed(b.checkLength(std::ssize(plan.runs) + 1, limits::parts, "the list of phases")))
      return failure();
    int64_t taps = llvm::divideCeilSigned(kernel - tap, plan.tapStep);
    int64_t phases = dilation == 1 ? std::min(kernel - (taps - 1) * stride, stride) - tap : 1;
    int64_t delay = tap * dilation / stride - skipped;
    plan.runs.push_back({.firstPhase = tap * dilation % stride,
                         .phases = phases,
                         .firstTap = tap,
                         .taps = taps,
                         .before = delay + (taps - 1) * plan.dilation,
                         .after = growth - delay});
  }
  return plan;
}

/// The weights of the ordinary convolution for a run on each axis. Its filters are `[groups,
/// phases..., filters]`.
static Tensor dealWeights(Builder &b, const Tensor &weights, int64_t groups,
                          ArrayRef<PhasedAxis> axes, ArrayRef<PhaseRun> runs) {
  size_t rank = axes.size();
  Dim channels = floorDiv(weights.shape[0], groups);
  Shape shape = {groups};
  for (const PhaseRun &run : runs)
    shape.push_back(run.phases);
  shape.push_back(weights.shape[1]);
  Shape merged = {product(shape), channels};
  for (const PhaseRun &run : runs)
    merged.push_back(run.taps);
  llvm::append_range(shape, llvm::drop_begin(merged));

  Tensor dealt = generate(b, shape, weights.elementType, [&](auto at) {
    Scalars source = {at[0] * channels + at[rank + 2], at[rank + 1]};
    for (auto [i, axis, run] : llvm::enumerate(axes, runs))
      source.push_back(at[1 + i] + run.firstTap + (run.taps - 1 - at[rank + 3 + i]) * axis.tapStep);
    return b.extract(weights, source);
  });
  return reshape(b, dealt, merged);
}

/// The outputs of a run on each axis, as `[batch, (length, phases)..., groups, filters]`.
static FailureOr<Tensor> convolveRuns(Builder &b, const Tensor &x, const Tensor &weights,
                                      int64_t groups, ArrayRef<PhasedAxis> axes,
                                      ArrayRef<PhaseRun> runs) {
  ConvOptions options{.groups = groups};
  for (auto [axis, run] : llvm::zip_equal(axes, runs)) {
    options.window.dilations.push_back(axis.dilation);
    options.window.padsBefore.push_back(run.before);
    options.window.padsAfter.push_back(run.after);
  }
  FailureOr<Tensor> sums = conv(b, x, dealWeights(b, weights, groups, axes, runs), options);
  if (failed(sums))
    return failure();

  int64_t rank = std::ssize(axes);
  Tensor phased = moveAxis(b, *sums, 1, rank + 1);
  Shape split(ArrayRef(phased.shape).drop_back());
  split.push_back(groups);
  SmallVector<int64_t> order = {0};
  for (int64_t i : llvm::seq(rank)) {
    split.push_back(runs[i].phases);
    order.append({1 + i, rank + 2 + i});
  }
  split.push_back(weights.shape[1]);
  order.append({rank + 1, 2 * rank + 2});
  return transpose(b, reshape(b, phased, split), order);
}

/// All phases, interleaved, as `[batch, spatial..., groups * filters]`.
static FailureOr<Tensor> convolvePhases(Builder &b, const Tensor &x, const Tensor &weights,
                                        int64_t groups, ArrayRef<PhasedAxis> axes) {
  Shape split = {x.shape[0]};
  Shape merged = split;
  SmallVector<int64_t> runCounts;
  bool hasGaps = false;
  for (const PhasedAxis &axis : axes) {
    split.append({axis.length, axis.phases});
    merged.push_back(axis.length * axis.phases);
    runCounts.push_back(std::ssize(axis.runs));
    hasGaps |=
        llvm::sum_of(llvm::map_range(axis.runs, std::mem_fn(&PhaseRun::phases))) < axis.phases;
    if (failed(b.checkLength(computeProduct(runCounts), limits::parts, "the list of phases")))
      return failure();
  }
  split.append({groups, weights.shape[1]});
  merged.push_back(weights.shape[1] * groups);

  Tensor all = hasGaps ? b.full(split, x.elementType, 0) : b.empty(split, x.elementType);
  int64_t count = computeProduct(runCounts);
  for (int64_t combination : llvm::seq(count)) {
    SmallVector<PhaseRun> runs;
    Shape offsets(split.size(), 0);
    for (auto [i, choice] : llvm::enumerate(delinearize(combination, computeStrides(runCounts)))) {
      runs.push_back(axes[i].runs[choice]);
      offsets[2 + 2 * i] = runs.back().firstPhase;
    }
    FailureOr<Tensor> part = convolveRuns(b, x, weights, groups, axes, runs);
    if (failed(part))
      return failure();
    all = count == 1 && !hasGaps ? *part : insertSlice(b, *part, all, offsets);
  }
  return reshape(b, all, merged);
}

/// Whether it pays to fill up the shorter phases with zero taps, so that one convolution computes
/// all. Measured: it is 2 to 4 times as fast if the filters of a run leave most of a vector empty.
///
/// The merged convolution must not be one for Winograd's method, whose error follows the largest
/// value in a window, also where that meets only zero taps.
static bool paysToMergeRuns(const Tensor &weights, int64_t groups, ArrayRef<PhasedAxis> axes) {
  constexpr int64_t vectorOfFilters = 8;
  auto isDense = [](const PhasedAxis &axis) {
    return axis.tapStep == axis.phases && axis.dilation == 1;
  };
  auto hasOneRun = [](const PhasedAxis &axis) { return axis.runs.size() == 1; };
  auto hasThreeTaps = [](const PhasedAxis &axis) { return axis.runs.front().taps == 3; };
  int64_t filters = weights.shape[1].getBounds().max;
  if (groups != 1 || filters >= vectorOfFilters || !llvm::all_of(axes, isDense) ||
      llvm::all_of(axes, hasOneRun))
    return false;
  for (const PhasedAxis &axis : axes)
    filters *= std::min(axis.phases, winogradChannelMinimum);
  return llvm::count_if(axes, hasThreeTaps) < 2 || filters < winogradChannelMinimum;
}

/// As `convolvePhases`, with the runs merged whenever all of `x` is finite.
static FailureOr<Tensor> convolveMergedPhases(Builder &b, const Tensor &x, const Tensor &weights,
                                              ArrayRef<PhasedAxis> axes) {
  SmallVector<PhasedAxis, 0> merged(axes);
  Shape zeroTaps(2, 0);
  for (PhasedAxis &axis : merged) {
    zeroTaps.push_back(axis.runs.size() == 1 ? 0 : axis.runs.back().phases);
    axis.runs.truncate(1);
    axis.runs.front().phases += zeroTaps.back().getStaticSize();
  }
  Tensor filled = pad(b, weights, Shape(zeroTaps.size(), 0), zeroTaps);
  // The sum is finite only if every element is.
  Tensor total = reduce(b, x, Reduction::Sum, llvm::to_vector(llvm::seq(x.getRank())),
                        /*keepDims=*/false);
  Scalar isFinite = abs(b.extract(total, {})) < HUGE_VAL;
  FailureOr<Data> results = branch(b, b.toCondition(isFinite), [&](bool merges) -> FailureOr<Data> {
    FailureOr<Tensor> phases = merges ? convolvePhases(b, x, filled, /*groups=*/1, merged)
                                      : convolvePhases(b, x, weights, /*groups=*/1, axes);
    return failed(phases) ? FailureOr<Data>() : Data{*phases};
  });
  if (failed(results))
    return failure();
  return *results->front().tensor;
}

/// Cuts or extends the spatial axes of a channels-last image to a start and a size for each.
static Tensor cutResult(Builder &b, const Tensor &image, ArrayRef<std::pair<Dim, Dim>> places) {
  Shape before(image.getRank(), 0);
  Shape after(image.getRank(), 0);
  for (auto [i, place] : llvm::enumerate(places)) {
    before[i + 1] = -place.first;
    after[i + 1] = place.first + place.second - image.shape[i + 1];
  }
  return pad(b, image, before, after);
}

static FailureOr<Tensor> transposeByPhases(Builder &b, const Tensor &x, const Tensor &weights,
                                           const Window &window,
                                           const ConvTransposeOptions &options) {
  SmallVector<PhasedAxis, 0> axes;
  SmallVector<std::pair<Dim, Dim>> places;
  for (int64_t axis : llvm::seq(x.getRank() - 2)) {
    FailureOr<PhasedAxis> plan = planAxis(
        b, x.shape[axis + 2], weights.shape[axis + 2].getStaticSize(), axis, window, options);
    if (b.hasFailed())
      return failure();
    axes.push_back(*plan);
    places.emplace_back(plan->start, plan->size);
  }
  int64_t groups = options.conv.groups;
  FailureOr<Tensor> phases = paysToMergeRuns(weights, groups, axes)
                                 ? convolveMergedPhases(b, x, weights, axes)
                                 : convolvePhases(b, x, weights, groups, axes);
  if (failed(phases))
    return failure();
  return cutResult(b, *phases, places);
}

/// For a kernel whose size only the run knows: multiplies each input by every tap, and adds the
/// products up where they land.
static FailureOr<Tensor> transposeByColumns(Builder &b, const Tensor &x, const Tensor &weights,
                                            const Window &window,
                                            const ConvTransposeOptions &options) {
  ArrayRef<Dim> spatial = ArrayRef(x.shape).drop_front(2);
  ArrayRef<Dim> kernel = ArrayRef(weights.shape).drop_front(2);
  int64_t groups = options.conv.groups;
  Dim channels = floorDiv(weights.shape[0], groups);
  Dim taps = weights.shape[1] * product(kernel);
  enum Loop : int64_t { Batch, Group, Tap, Position, Channel };
  Access inputs(reshape(b, x, {x.shape[0], groups, channels, product(spatial)}),
                ArrayRef<int64_t>{Batch, Group, Channel, Position});
  Access filters(reshape(b, weights, {groups, channels, taps}),
                 ArrayRef<int64_t>{Group, Channel, Tap});
  Tensor columns = contract(b, filters, inputs, {x.shape[0], groups, taps, product(spatial)},
                            {Batch, Group, Tap, Position});
  Shape full;
  SmallVector<std::pair<Dim, Dim>> places;
  for (auto [axis, size, length] : llvm::enumerate(spatial, kernel)) {
    full.push_back((size - 1) * window.strides[axis] + (length - 1) * window.dilations[axis] + 1);
    places.push_back(placeResult(size, length, static_cast<int64_t>(axis), window, options));
  }
  FailureOr<Tensor> image =
      foldColumns(b, reshape(b, columns, {x.shape[0], groups * taps, product(spatial)}), full,
                  kernel, {window.strides, window.dilations});
  if (failed(image))
    return failure();
  return cutResult(b, moveAxis(b, *image, 1, x.getRank() - 1), places);
}

FailureOr<Tensor> convTranspose(Builder &b, const Tensor &x, const Tensor &weights,
                                const ConvTransposeOptions &options) {
  int64_t rank = x.getRank() - 2;
  int64_t groups = options.conv.groups;
  if (rank < 1 || weights.getRank() != x.getRank())
    return b.error("the input and the weights must have one rank of at least 3, but have shapes " +
                   toString(x.shape) + " and " + toString(weights.shape));
  for (size_t count : {options.outputPadding.size(), options.outputShape.size()})
    if (count != 0 && count != static_cast<size_t>(rank))
      return b.error("the output's padding and shape need an entry for each spatial axis");
  if (groups < 1)
    return b.error("the number of groups must be positive");
  Window window = options.conv.window;
  if (failed(window.complete(b, rank)))
    return failure();
  b.requireEqual(x.shape[1], weights.shape[0], "the channels of the input and the weights");
  b.require(eq(mod(weights.shape[0], groups), 0), "{0} channels do not divide into {1} groups",
            {weights.shape[0], groups});

  ArrayRef<Dim> kernel = ArrayRef(weights.shape).drop_front(2);
  for (auto [axis, taps] : llvm::enumerate(kernel)) {
    b.require(both(lt(0, taps), le(taps, INT32_MAX)),
              "the kernel must have sizes from 1 to 2^31 - 1, but has {0}", taps);
    if (b.hasFailed())
      return failure();
    const Dim &input = x.shape[axis + 2];
    Dim size = placeResult(input, taps, static_cast<int64_t>(axis), window, options).second;
    b.require(both(lt(0, input), lt(0, size)),
              "spatial axis " + Twine(axis) + " of size {0} would give a result of size {1}",
              {input, size});
  }
  if (b.hasFailed())
    return failure();

  auto method =
      llvm::all_of(kernel, std::mem_fn(&Dim::isConstant)) ? transposeByPhases : transposeByColumns;
  FailureOr<Tensor> sums = method(b, widen(b, x), widen(b, weights), window, options);
  if (failed(sums))
    return failure();
  Tensor result = *sums;
  if (const std::optional<Tensor> &bias = options.conv.bias)
    result = map(b, result, reshape(b, widen(b, *bias), {result.shape.back()}), std::plus<>());
  return moveAxis(b, convert(b, result, x.elementType), rank + 1, 1);
}

} // namespace tensorc
