#include "frontends/Builder/Indexing/Rearrange.h"

#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Index.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace tensorc {
namespace {
/// An image in blocks, seen with the blocks spread over space or stacked in the channels.
struct BlockedImage {
  BlockedImage(const Dim &batch, const Dim &channels, ArrayRef<Dim> blocks, int64_t block,
               BlockOrder order);

  Shape wide;
  Shape deep;
  /// `[batch, channels, blocks, block, blocks, block...]`.
  Shape wideSplit;
  /// The permutation of those axes that reshapes to `deep`.
  SmallVector<int64_t> toDeep = {0};
};
} // namespace

BlockedImage::BlockedImage(const Dim &batch, const Dim &channels, ArrayRef<Dim> blocks,
                           int64_t block, BlockOrder order)
    : wide{batch, channels}, deep(wide), wideSplit(wide) {
  auto rank = static_cast<int64_t>(blocks.size());
  for (int64_t axis : llvm::seq(rank)) {
    wide.push_back(blocks[axis] * block);
    deep[1] = deep[1] * block;
    deep.push_back(blocks[axis]);
    wideSplit.append({blocks[axis], block});
    toDeep.push_back(2 * axis + 3);
  }
  toDeep.insert(order == BlockOrder::BlocksFirst ? toDeep.end() : toDeep.begin() + 1, 1);
  for (int64_t axis : llvm::seq(rank))
    toDeep.push_back(2 * axis + 2);
}

static LogicalResult checkBlocks(Builder &b, const Tensor &x, int64_t block) {
  if (x.getRank() < 3)
    return b.error("needs an image, but the input has shape " + toString(x.shape));
  if (block < 1 || block > INT16_MAX)
    return b.error("the block size " + Twine(block) + " is out of range");
  return success();
}

static Dim divideEvenly(Builder &b, const Dim &size, const Dim &divisor) {
  b.require(eq(mod(size, divisor), 0), "size {0} is not a multiple of {1}", {size, divisor});
  return b.simplify(floorDiv(size, divisor));
}

FailureOr<Tensor> depthToSpace(Builder &b, const Tensor &x, int64_t block, BlockOrder order) {
  if (failed(checkBlocks(b, x, block)))
    return failure();
  Dim channels = divideEvenly(b, x.shape[1], product(Shape(x.getRank() - 2, block)));
  if (b.hasFailed())
    return failure();
  BlockedImage image(x.shape[0], channels, ArrayRef(x.shape).drop_front(2), block, order);
  Tensor split = reshape(b, x, applyPermutation(ArrayRef(image.wideSplit), image.toDeep));
  return reshape(b, transpose(b, split, invertPermutationVector(image.toDeep)), image.wide);
}

FailureOr<Tensor> spaceToDepth(Builder &b, const Tensor &x, int64_t block, BlockOrder order) {
  if (failed(checkBlocks(b, x, block)))
    return failure();
  Shape blocks;
  for (const Dim &size : llvm::drop_begin(x.shape, 2))
    blocks.push_back(divideEvenly(b, size, block));
  if (b.hasFailed())
    return failure();
  BlockedImage image(x.shape[0], x.shape[1], blocks, block, order);
  return reshape(b, transpose(b, reshape(b, x, image.wideSplit), image.toDeep), image.deep);
}

/// Overlap and add. With stride s, element `q * s + r` is the sum over t of tap `t * s + r` of
/// block `q - t`. `blocks` is `[planes, kernel..., output...]`, and the result `[planes,
/// image...]`.
static Tensor addOverlaps(Builder &b, const Tensor &blocks, ArrayRef<Dim> image,
                          const WindowPlacement &window) {
  int64_t rank = std::ssize(image);
  // The loops are the plane, q and r of each axis, and then each t.
  auto loop = [&](int64_t number) { return b.getAffineDimExpr(number); };
  Shape none(2 * rank + 1, 0), filling = none, margins = none;
  Shape split = {blocks.shape[0]}, phased = split, merged = split, before = {0}, after = {0};
  SmallVector<AffineExpr> taps = {loop(0)}, positions;
  for (int64_t axis : llvm::seq(rank)) {
    int64_t stride = window.strides[axis], kernel = window.kernel[axis].getStaticSize();
    int64_t count = llvm::divideCeilSigned(kernel, stride);
    Dim length = window.output[axis] + (count - 1);
    filling[1 + axis] = count * stride - kernel;
    split.append({count, stride});
    margins.push_back(count - 1);
    taps.append({loop(2 * rank + 1 + axis), loop(2 * axis + 2)});
    positions.push_back(loop(2 * axis + 1) - loop(2 * rank + 1 + axis) + (count - 1));
    phased.append({length, stride});
    merged.push_back(length * stride);
    before.push_back(-window.before[axis]);
    after.push_back(image[axis] + window.before[axis] - merged.back());
  }
  llvm::append_range(split, window.output);
  taps.append(positions);
  Tensor terms =
      pad(b, reshape(b, pad(b, widen(b, blocks), none, filling), split), margins, margins);
  Tensor sums = generic(b, Access(terms, taps), {b.full(phased, terms.elementType, 0)},
                        [](auto e, auto) { return Scalars{e[1] + e[0]}; })[0];
  return convert(b, pad(b, reshape(b, sums, merged), before, after), blocks.elementType);
}

FailureOr<Tensor> foldColumns(Builder &b, const Tensor &columns, ArrayRef<Dim> image,
                              ArrayRef<Dim> kernel, const Window &window) {
  if (columns.getRank() != 3 || image.size() != kernel.size() || image.empty())
    return b.error("needs an input of rank 3, and image and block shapes of one length");
  for (auto [size, block] : llvm::zip(image, kernel))
    b.require(both(le(0, size), lt(0, block)), "cannot fold blocks of size {0} into size {1}",
              {block, size});
  if (b.hasFailed())
    return failure();
  Dim taps = product(kernel);
  Shape shape = {columns.shape[0], divideEvenly(b, columns.shape[1], taps)};
  llvm::append_range(shape, image);
  FailureOr<WindowPlacement> placed =
      placeWindow(b, b.empty(shape, columns.elementType), kernel, window);
  if (failed(placed))
    return failure();
  Dim windows = b.requireEqual(columns.shape[2], product(placed->output),
                               "the numbers of columns and of blocks in the image");
  if (b.hasFailed())
    return failure();

  size_t rank = image.size();
  Dim planes = shape[0] * shape[1];
  Shape grid(kernel);
  llvm::append_range(grid, placed->output);
  auto overlaps = [&](size_t axis) {
    return placed->dilations[axis] == 1 &&
           kernel[axis].getConstant().value_or(0) >= placed->strides[axis];
  };
  // A short stride leaves no axis but the channels to fill a vector.
  constexpr int64_t lanes = 8;
  int64_t stride = placed->strides.back();
  if (isFloat(columns.elementType) && llvm::all_of(llvm::seq(rank), overlaps) &&
      (stride == 1 || stride >= lanes || shape[1].getBounds().max < lanes)) {
    grid.insert(grid.begin(), planes);
    return reshape(b, addOverlaps(b, reshape(b, columns, grid), image, *placed), shape);
  }

  // Every image and channel shares the positions, so they are the slice that is scattered.
  Tensor positions = generate(b, grid, b.getI64Type(), [&](auto at) {
    Scalar offset = b.index(0);
    for (size_t axis : llvm::seq(rank)) {
      Scalar index = at[rank + axis] * placed->strides[axis] + at[axis] * placed->dilations[axis] -
                     placed->before[axis];
      Scalar isOutside = (offset < 0) | (index < 0) | (index >= image[axis]);
      offset = select(isOutside, -1, offset * image[axis] + index);
    }
    return offset;
  });
  positions = reshape(b, positions, {taps * windows, 1});
  Tensor updates = transpose(b, reshape(b, columns, {planes, taps * windows}), {1, 0});
  Tensor sums = scatterInRange(b, b.full({product(image), planes}, columns.elementType, 0),
                               positions, updates, Combiner::Add);
  return reshape(b, transpose(b, sums, {1, 0}), shape);
}

FailureOr<Tensor> unpool(Builder &b, const Tensor &x, const Tensor &offsets,
                         ArrayRef<int64_t> kernel, Window window, ArrayRef<Dim> shape) {
  if (kernel.size() + 2 != x.shape.size() || (!shape.empty() && shape.size() != x.shape.size()))
    return b.error("the kernel or the output shape does not fit an input of shape " +
                   toString(x.shape));
  if (failed(window.complete(b, x.getRank() - 2)))
    return failure();
  Shape unpooled = x.shape;
  for (auto [axis, size] : llvm::enumerate(kernel))
    unpooled[axis + 2] = max((x.shape[axis + 2] - 1) * window.strides[axis] + size -
                                 window.padsBefore[axis] - window.padsAfter[axis],
                             0);
  if (!shape.empty())
    unpooled.assign(shape.begin(), shape.end());
  Dim count = x.getElementCount();
  Tensor zeros = b.full({product(unpooled)}, x.elementType, 0);
  Tensor positions = reshape(b, offsets, {count, 1});
  FailureOr<Tensor> flat =
      scatterSlices(b, zeros, positions, reshape(b, x, {count}), Combiner::Replace);
  if (failed(flat))
    return failure();
  return reshape(b, *flat, unpooled);
}

} // namespace tensorc
