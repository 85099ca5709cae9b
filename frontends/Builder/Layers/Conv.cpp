#include "frontends/Builder/Layers/Conv.h"

#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Layers/NamedWindowOp.h"

namespace tensorc {

/// Fewer channels than this leave most of a vector empty.
static constexpr int64_t lanes = 8;

/// Whether the filters of a group are too few to fill a vector, and the groups are enough.
static bool hasNarrowGroups(const Tensor &weights, int64_t groups) {
  return groups >= lanes && weights.shape[0].getBounds().max < lanes * groups &&
         weights.shape[1].getBounds().max < lanes;
}

/// Any convolution, channels last. The loops are the batch, the output's spatial axes, the group
/// and the filter within it, the taps, and the channel within the group. Narrow groups are the last
/// axis of the image meanwhile, so that each takes one lane.
static Tensor convolveGroups(Builder &b, const WindowPlacement &window, const Tensor &x,
                             const Tensor &weights, int64_t groups, ArrayRef<Dim> resultShape) {
  int64_t rank = std::ssize(window.kernel);
  bool isNarrow = hasNarrowGroups(weights, groups);
  int64_t group = rank + 1 + isNarrow, filter = rank + 2 - isNarrow;
  int64_t firstTap = rank + 3;
  int64_t channel = firstTap + rank;
  Dim filters = floorDiv(weights.shape[0], groups);
  auto arrange = [&](const Tensor &image) {
    return isNarrow ? moveAxis(b, image, rank + 1, rank + 2) : image;
  };

  Tensor input = moveAxis(b, x, 1, rank + 1);
  Shape inputShape = input.shape;
  inputShape.back() = groups;
  inputShape.push_back(weights.shape[1]);
  SmallVector<AffineExpr> inputIndices(rank + 3, b.getAffineDimExpr(0));
  for (int64_t axis : llvm::seq(rank))
    inputIndices[1 + axis] = window.getInputIndex(b, axis, 1 + axis, firstTap + axis);
  inputIndices[group] = b.getAffineDimExpr(group);
  inputIndices[filter] = b.getAffineDimExpr(channel);

  Tensor taps = moveAxis(b, weights, 1, rank + 1);
  Shape tapsShape{groups, filters};
  llvm::append_range(tapsShape, llvm::drop_begin(taps.shape));
  SmallVector<int64_t> tapLoops = {group, filter};
  llvm::append_range(tapLoops, llvm::seq_inclusive(firstTap, channel));

  Shape shape(resultShape.drop_back());
  shape.append(2, filters);
  shape[group] = groups;
  Access lhs(window.padImage(b, arrange(reshape(b, input, inputShape)), 0), inputIndices);
  Access rhs(reshape(b, taps, tapsShape), tapLoops);
  return reshape(b, arrange(contract(b, lhs, rhs, shape, llvm::to_vector(llvm::seq(firstTap)))),
                 resultShape);
}

/// A depthwise convolution of few channels, such as the blur of a photograph, filters each plane in
/// vectors of pixels. The loops are the batch, the channel, the spatial axes and the taps.
static Tensor convolvePlanes(Builder &b, const WindowPlacement &window, const Tensor &x,
                             const Tensor &weights) {
  int64_t rank = std::ssize(window.kernel), firstTap = rank + 2;
  SmallVector<AffineExpr> indices = {b.getAffineDimExpr(0), b.getAffineDimExpr(1)};
  SmallVector<int64_t> tapLoops = {1};
  for (int64_t axis : llvm::seq(rank)) {
    indices.push_back(window.getInputIndex(b, axis, 2 + axis, firstTap + axis));
    tapLoops.push_back(firstTap + axis);
  }
  Shape shape = {x.shape[0], weights.shape[0]};
  llvm::append_range(shape, window.output);
  return contract(b, Access(window.padImage(b, x, 0, /*firstAxis=*/2), indices),
                  Access(squeeze(b, weights, {1}), tapLoops), shape,
                  llvm::to_vector(llvm::seq(firstTap)));
}

/// The result has its channels last.
static Tensor convolve(Builder &b, const WindowPlacement &window, const Tensor &x,
                       const Tensor &weights, int64_t groups) {
  using namespace linalg;
  Shape shape{x.shape.front()};
  llvm::append_range(shape, window.output);
  shape.push_back(weights.shape[0]);
  bool isDepthwise = weights.shape[0] == groups && weights.shape[1] == 1;
  if (isDepthwise && groups > 1 && groups < lanes)
    return moveAxis(b, convolvePlanes(b, window, x, weights), 1, x.getRank() - 1);
  if (window.kernel.size() > namedWindowRankLimit || (groups > 1 && !isDepthwise))
    return convolveGroups(b, window, x, weights, groups, shape);

  Tensor input = window.prepareInput(b, x, 0);
  Tensor zeros = b.full(shape, getSumType(input.elementType), 0);
  if (groups > 1) {
    Tensor taps = moveAxis(b, squeeze(b, weights, {1}), 0, weights.getRank() - 2);
    return emitNamedWindowOp<DepthwiseConv1DNwcWcOp, DepthwiseConv2DNhwcHwcOp,
                             DepthwiseConv3DNdhwcDhwcOp>(b, window, input, taps, zeros);
  }
  auto order = llvm::to_vector(llvm::seq<int64_t>(2, weights.getRank()));
  order.append({1, 0});
  return emitNamedWindowOp<Conv1DNwcWcfOp, Conv2DNhwcHwcfOp, Conv3DNdhwcDhwcfOp>(
      b, window, input, transpose(b, weights, order), zeros);
}

FailureOr<Tensor> conv(Builder &b, const Tensor &x, const Tensor &weights,
                       const ConvOptions &options) {
  if (x.getRank() < 3 || weights.getRank() != x.getRank())
    return b.error("weights of shape " + toString(weights.shape) +
                   " do not suit an input of shape " + toString(x.shape));
  if (options.groups < 1)
    return b.error("there are " + Twine(options.groups) + " groups");
  b.require(eq(x.shape[1], weights.shape[1] * options.groups),
            "the input has {0} channels, but the weights take {1}",
            {x.shape[1], weights.shape[1] * options.groups});
  b.require(eq(mod(weights.shape[0], options.groups), 0),
            "{0} filters do not divide into {1} groups", {weights.shape[0], options.groups});
  FailureOr<WindowPlacement> window =
      placeWindow(b, x, ArrayRef(weights.shape).drop_front(2), options.window);
  if (failed(window))
    return failure();

  Tensor input = widen(b, b.simplify(x));
  Tensor sums = convolve(b, *window, input, widen(b, b.simplify(weights)), options.groups);
  Tensor result = moveAxis(b, sums, x.getRank() - 1, 1);
  if (options.bias) {
    b.requireEqual(options.bias->getElementCount(), weights.shape[0],
                   "the numbers of biases and filters");
    Tensor bias = reshape(b, widen(b, *options.bias), weights.shape[0]);
    result = map(b, result, alignToAxis(b, bias, 1, x.getRank()), std::plus());
  }
  return convert(b, result, options.resultType ? options.resultType : x.elementType);
}

} // namespace tensorc
