// A transposed convolution as one ordinary convolution, with no zeros put between the inputs.
//
// With stride s, output `q * s + r` is the sum over t of `x[q - t] * w[r + t * s]`. So each phase r
// is a convolution with every s-th tap, and all phases are the filters of a single one.
// Channels-last, moving the phases from the filters to the innermost spatial axis is only a
// reshape.

#include "frontends/Builder/ConvTranspose.h"

#include "frontends/Builder/Broadcast.h"
#include "frontends/Builder/Generic.h"
#include "frontends/Builder/Layout.h"
#include "frontends/Builder/Slice.h"

namespace tensorc {
namespace {
struct PhasedAxis {
  int64_t phases;
  /// The weights are spread by `spread` before they are dealt to the phases. With one phase, the
  /// convolution is dilated instead.
  int64_t spread;
  int64_t dilation;
  int64_t taps;
  /// The convolution's padding.
  int64_t before;
  int64_t after;
  /// The part of the interleaved phases that is the result. It may reach outside them.
  Dim start;
  Dim size;
};
} // namespace

static PhasedAxis planAxis(Builder &b, const Dim &input, int64_t kernel, int64_t axis,
                           const Window &window, const ConvTransposeOptions &options) {
  int64_t stride = window.strides[axis];
  int64_t dilation = window.dilations[axis];
  PhasedAxis plan{stride, stride == 1 ? 1 : dilation, stride == 1 ? dilation : 1};
  plan.taps = (kernel - 1) * plan.spread / stride + 1;

  Dim full = (input - 1) * stride + (kernel - 1) * dilation + 1 +
             (options.outputPadding.empty() ? 0 : options.outputPadding[axis]);
  bool isSame = window.autoPad == AutoPad::SameUpper || window.autoPad == AutoPad::SameLower;
  if (isSame || !options.outputShape.empty()) {
    plan.size = options.outputShape.empty() ? input * stride : options.outputShape[axis];
    Dim cut = max(full - plan.size, 0);
    plan.start = window.autoPad == AutoPad::SameUpper ? floorDiv(cut, 2) : ceilDiv(cut, 2);
  } else {
    bool isValid = window.autoPad == AutoPad::Valid;
    plan.start = isValid ? 0 : window.padsBefore[axis];
    plan.size = full - plan.start - (isValid ? 0 : window.padsAfter[axis]);
  }
  b.require(both(lt(0, input), lt(0, plan.size)),
            "spatial axis " + Twine(axis) + " of size {0} would give a result of size {1}",
            {input, plan.size});

  // Positions that would be cut whole are not computed.
  int64_t reach = (plan.taps - 1) * plan.dilation;
  auto getPadding = [&](const Dim &cut) {
    return reach - std::clamp<int64_t>(cut.getConstant().value_or(0) / stride, 0, reach);
  };
  plan.before = getPadding(plan.start);
  plan.after = getPadding((input + reach) * stride - plan.start - plan.size);
  plan.start = plan.start - (reach - plan.before) * stride;
  return plan;
}

/// The weights of the ordinary convolution, whose filters are `[groups, phases..., filters]`.
static Tensor dealWeights(Builder &b, const Tensor &weights, int64_t groups,
                          ArrayRef<PhasedAxis> axes) {
  size_t rank = axes.size();
  Dim channels = floorDiv(weights.shape[0], groups);
  Shape shape = {groups};
  for (const PhasedAxis &axis : axes)
    shape.push_back(axis.phases);
  shape.push_back(weights.shape[1]);
  Shape merged = {product(shape), channels};
  for (const PhasedAxis &axis : axes)
    merged.push_back(axis.taps);
  llvm::append_range(shape, llvm::drop_begin(merged));

  Tensor dealt = generate(b, shape, weights.elementType, [&](auto at) {
    Scalars source = {at[0] * channels + at[rank + 2], at[rank + 1]};
    Scalar exists = b.scalar(1, b.getI1Type());
    for (auto [i, axis] : llvm::enumerate(axes)) {
      Scalar offset = at[1 + i] + (axis.taps - 1 - at[rank + 3 + i]) * axis.phases;
      Scalar tap = offset / axis.spread;
      exists = exists & (tap * axis.spread == offset) & (tap < weights.shape[2 + i]);
      source.push_back(min(tap, weights.shape[2 + i] - 1));
    }
    return select(exists, b.extract(weights, source), 0);
  });
  return reshape(b, dealt, merged);
}

/// From `[batch, spatial..., groups * phases... * filters]` to `[batch, spatial..., groups *
/// filters]`, with each spatial axis lengthened by its phases.
static Tensor interleavePhases(Builder &b, const Tensor &phased, int64_t groups, const Dim &filters,
                               ArrayRef<PhasedAxis> axes) {
  auto rank = static_cast<int64_t>(axes.size());
  Shape split(ArrayRef(phased.shape).drop_back());
  split.push_back(groups);
  SmallVector<int64_t> order = {0};
  Shape merged = {phased.shape[0]};
  for (int64_t i : llvm::seq(rank)) {
    split.push_back(axes[i].phases);
    order.append({1 + i, rank + 2 + i});
    merged.push_back(phased.shape[1 + i] * axes[i].phases);
  }
  split.push_back(filters);
  order.append({rank + 1, 2 * rank + 2});
  merged.push_back(filters * groups);
  return reshape(b, transpose(b, reshape(b, phased, split), order), merged);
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

  SmallVector<PhasedAxis, 0> axes;
  ConvOptions phaseOptions{.groups = groups};
  for (int64_t axis : llvm::seq(rank)) {
    std::optional<int64_t> kernel = weights.shape[axis + 2].getConstant();
    if (kernel.value_or(0) < 1 || *kernel > INT32_MAX)
      return b.error(
          "the kernel must have static sizes from 1 to 2^31 - 1, but the weights have shape " +
          toString(weights.shape));
    axes.push_back(planAxis(b, x.shape[axis + 2], *kernel, axis, window, options));
    phaseOptions.window.dilations.push_back(axes.back().dilation);
    phaseOptions.window.padsBefore.push_back(axes.back().before);
    phaseOptions.window.padsAfter.push_back(axes.back().after);
  }
  if (b.hasFailed())
    return failure();

  FailureOr<Tensor> phased =
      conv(b, widen(b, x), dealWeights(b, widen(b, weights), groups, axes), phaseOptions);
  if (failed(phased))
    return failure();
  Tensor result =
      interleavePhases(b, moveAxis(b, *phased, 1, rank + 1), groups, weights.shape[1], axes);
  Shape before(rank + 2, 0);
  Shape after(rank + 2, 0);
  for (auto [i, axis] : llvm::enumerate(axes)) {
    before[i + 1] = -axis.start;
    after[i + 1] = axis.start + axis.size - result.shape[i + 1];
  }
  result = pad(b, result, before, after);
  if (const std::optional<Tensor> &bias = options.conv.bias)
    result = map(b, result, reshape(b, widen(b, *bias), {result.shape.back()}), std::plus<>());
  return moveAxis(b, convert(b, result, x.elementType), rank + 1, 1);
}

} // namespace tensorc
