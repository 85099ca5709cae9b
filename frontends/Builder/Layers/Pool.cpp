#include "frontends/Builder/Layers/Pool.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Layers/NamedWindowOp.h"

namespace tensorc {

static Shape getChannelsLastShape(const Tensor &x, const WindowPlacement &window) {
  Shape shape{x.shape[0]};
  llvm::append_range(shape, window.output);
  shape.push_back(x.shape[1]);
  return shape;
}

static Tensor moveChannelsFirst(Builder &b, const Tensor &x) {
  return moveAxis(b, x, x.getRank() - 1, 1);
}

/// A generic over the output's axes and then the taps. `body` gets an element of each of `inputs`,
/// which are padded and have their channels last, and then of each of `inits`.
static Tensors slide(Builder &b, const WindowPlacement &window, ArrayRef<Tensor> inputs,
                     ArrayRef<Tensor> inits, function_ref<Scalars(ArrayRef<Scalar>)> body) {
  int64_t rank = std::ssize(window.kernel);
  SmallVector<AffineExpr> indices{b.getAffineDimExpr(0)};
  for (int64_t axis : llvm::seq(rank))
    indices.push_back(window.getInputIndex(b, axis, 1 + axis, rank + 2 + axis));
  indices.push_back(b.getAffineDimExpr(rank + 1));
  // As in linalg's pools, this operand only gives the taps their extent.
  SmallVector<Access> accesses{Access(b.empty(window.kernel, inputs[0].elementType),
                                      llvm::to_vector(llvm::seq(rank + 2, 2 * rank + 2)))};
  for (const Tensor &input : inputs)
    accesses.emplace_back(input, indices);
  return generic(b, accesses, SmallVector<Access>(inits),
                 [&](ArrayRef<Scalar> e, ArrayRef<Scalar>) { return body(e.drop_front()); });
}

template <typename... NamedOps>
static Tensor pool(Builder &b, const Tensor &x, const WindowPlacement &window,
                   const Scalar &identity,
                   function_ref<Scalar(const Scalar &, const Scalar &)> combine) {
  Tensor input = window.prepareInput(b, widen(b, x), identity);
  Tensor result = b.full(getChannelsLastShape(x, window), input.elementType, identity);
  if (window.kernel.size() <= namedWindowRankLimit && !isUnsigned(x.elementType))
    result = emitNamedWindowOp<NamedOps...>(b, window, input,
                                            b.empty(window.kernel, input.elementType), result);
  else
    result = slide(b, window, input, result,
                   [&](ArrayRef<Scalar> e) { return Scalars{combine(e[1], e[0])}; })[0];
  return convert(b, moveChannelsFirst(b, result), x.elementType);
}

/// How many taps of the window at the spatial position `at` read `x`, or its padding too.
static Scalar countTaps(Builder &b, const Tensor &x, const WindowPlacement &window,
                        ArrayRef<Scalar> at, bool countsPadding) {
  Scalar count = b.index(1);
  for (auto [axis, index] : llvm::enumerate(at)) {
    Scalar start = index * window.strides[axis] - window.before[axis];
    int64_t dilation = window.dilations[axis];
    auto countBelow = [&](const Dim &limit) {
      return min((max(limit - start, 0) + (dilation - 1)) / dilation, window.kernel[axis]);
    };
    const Dim &size = x.shape[axis + 2];
    count = count * (countsPadding ? countBelow(size + window.after[axis])
                                   : countBelow(size) - countBelow(0));
  }
  return count;
}

/// The part of `window` along one axis of `x`, which leaves the others as they are.
static WindowPlacement selectAxis(WindowPlacement window, const Tensor &x, size_t kept) {
  for (size_t axis : llvm::seq(window.kernel.size()))
    if (axis != kept) {
      window.strides[axis] = window.dilations[axis] = 1;
      window.kernel[axis] = 1;
      window.output[axis] = x.shape[axis + 2];
      window.before[axis] = window.after[axis] = window.overhang[axis] = 0;
    }
  return window;
}

/// Whether a pass for each axis reads less than the whole windows do, as where large ones overlap.
static bool paysToSeparate(const WindowPlacement &window) {
  constexpr double tapsOfAPass = 6;
  double whole = 1, separate = 0;
  for (auto [taps, stride] : llvm::zip_equal(window.kernel, window.strides)) {
    whole *= double(taps.getBounds().min);
    separate = separate * double(stride) + double(taps.getBounds().min) + tapsOfAPass;
  }
  return separate < whole;
}

Tensor maxPool(Builder &b, const Tensor &x, const WindowPlacement &window) {
  auto takeMax = [&](const Tensor &image, const WindowPlacement &part) {
    return pool<linalg::PoolingNwcMaxOp, linalg::PoolingNhwcMaxOp, linalg::PoolingNdhwcMaxOp>(
        b, image, part, getLowest(b, getComputeType(x.elementType)),
        [](const Scalar &best, const Scalar &element) { return max(best, element); });
  };
  Tensor result = x;
  if (paysToSeparate(window))
    for (size_t axis : llvm::seq(window.kernel.size()))
      result = takeMax(result, selectAxis(window, result, axis));
  else
    result = takeMax(x, window);
  if (!window.mayMissInput)
    return result;
  // For a window of only padding, ONNX Runtime and OpenVINO give the least finite value.
  return generateWith(b, {result}, result.shape, x.elementType, [&](auto best, auto at) {
    Scalar count = countTaps(b, x, window, at.drop_front(2), /*countsPadding=*/false);
    return select(count > 0, best[0], getFiniteLowest(b, x.elementType));
  });
}

Tensor sumPool(Builder &b, const Tensor &x, const WindowPlacement &window) {
  return pool<linalg::PoolingNwcSumOp, linalg::PoolingNhwcSumOp, linalg::PoolingNdhwcSumOp>(
      b, x, window, 0, std::plus());
}

Tensor maxPoolIndices(Builder &b, const Tensor &x, const WindowPlacement &window,
                      bool columnMajor) {
  auto order = llvm::to_vector(llvm::seq(x.getRank()));
  if (columnMajor)
    std::reverse(order.begin() + 2, order.end());
  Tensor positions = generate(b, x.shape, b.getI64Type(), [&](ArrayRef<Scalar> at) {
    Scalar position = b.index(0);
    for (int64_t axis : order)
      position = position * x.shape[axis] + at[axis];
    return position;
  });
  // Padding has the position -1, and never wins.
  Tensors inputs{window.prepareInput(b, widen(b, x), 0), window.prepareInput(b, positions, -1)};
  Shape shape = getChannelsLastShape(x, window);
  Tensors inits{b.full(shape, inputs[0].elementType, 0), b.full(shape, b.getI64Type(), -1)};
  return moveChannelsFirst(b, slide(b, window, inputs, inits, [](ArrayRef<Scalar> e) {
                             Scalar wins = (e[1] >= 0) & ((e[3] < 0) | (e[0] > e[2]) |
                                                          (isNan(e[0]) & !isNan(e[2])));
                             return Scalars{select(wins, e[0], e[2]), select(wins, e[1], e[3])};
                           })[1]);
}

Tensor averagePool(Builder &b, const Tensor &x, const WindowPlacement &window, bool countsPadding) {
  Tensor sums = sumPool(b, widen(b, x), window);
  auto isZero = [](const Dim &amount) { return amount == 0; };
  bool isUniform = llvm::all_of(window.overhang, isZero) &&
                   (countsPadding ||
                    (llvm::all_of(window.before, isZero) && llvm::all_of(window.after, isZero)));
  Tensor counts = isUniform
                      ? b.fromScalars({}, sums.elementType, {product(window.kernel)})
                      : generate(b, window.output, sums.elementType, [&](ArrayRef<Scalar> at) {
                          return max(countTaps(b, x, window, at, countsPadding), 1);
                        });
  return convert(b, map(b, sums, counts, std::divides()), x.elementType);
}

/// Window `i` of `count` spans from `floor(i * size / count)` to `ceil((i + 1) * size / count)`.
static Tensor poolAxisEvenly(Builder &b, const Tensor &x, int64_t axis, const Dim &count,
                             Reduction kind) {
  const Dim &size = x.shape[axis];
  auto getStart = [&](const Scalar &window) { return window * size / count; };
  auto getEnd = [&](const Scalar &window) { return ((window + 1) * size + (count - 1)) / count; };
  Shape shape = x.shape;
  shape[axis] = count;
  shape.push_back(b.simplify(ceilDiv(size, count) + ne(mod(size, count), 0).toDim()));
  Tensor taps = generate(b, shape, x.elementType, [&](ArrayRef<Scalar> at) {
    Scalars source(at.drop_back());
    Scalar position = getStart(at[axis]) + at.back();
    // The last element may stand in for those past the end of a window, since it moves no maximum.
    Scalar last = getEnd(at[axis]) - 1;
    source[axis] = min(position, last);
    Scalar element = b.extract(x, source);
    if (kind == Reduction::Max)
      return element;
    Scalar length = (last + 1 - getStart(at[axis])).to(x.elementType);
    return select(position <= last, element / length, 0);
  });
  return reduce(b, taps, kind == Reduction::Max ? kind : Reduction::Sum, x.getRank(),
                /*keepDims=*/false);
}

FailureOr<Tensor> adaptivePool(Builder &b, const Tensor &x, ArrayRef<Dim> sizes, Reduction kind) {
  if (x.shape.size() != sizes.size() + 2)
    return b.error("the sizes " + toString(sizes) + " do not suit an input of shape " +
                   toString(x.shape));
  auto axes = llvm::to_vector(llvm::seq<int64_t>(2, x.getRank()));
  if (llvm::all_of(sizes, [](const Dim &size) { return size == 1; }))
    return reduce(b, x, kind, axes, /*keepDims=*/true);
  Tensor result = widen(b, x);
  for (auto [axis, size] : llvm::zip_equal(axes, sizes)) {
    b.require(both(lt(0, size), lt(0, x.shape[axis])), "cannot pool {0} elements to {1}",
              {x.shape[axis], size});
    if (b.hasFailed())
      return failure();
    if (size != x.shape[axis])
      result = poolAxisEvenly(b, result, axis, size, kind);
  }
  return convert(b, result, x.elementType);
}

Tensor lpNorm(Builder &b, const Tensor &x, double p, function_ref<Tensor(const Tensor &)> sum) {
  Tensor powers = map(b, widen(b, x), [&](const Scalar &e) { return pow(abs(e), p); });
  return map(b, {sum(powers)}, x.elementType, [&](ArrayRef<Scalar> e) { return pow(e[0], 1 / p); });
}

} // namespace tensorc
