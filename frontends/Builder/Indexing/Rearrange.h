// Ops that move elements between an image's spatial axes and its channels.
// Images are `[batch, channels, spatial...]`.
#pragma once

#include "frontends/Builder/Layers/Window.h"

namespace tensorc {

/// Whether, among the channels of the deep image, the position in the block varies slowest.
enum class BlockOrder : uint8_t { BlocksFirst, ChannelsFirst };

FailureOr<Tensor> depthToSpace(Builder &b, const Tensor &x, int64_t block, BlockOrder order);
FailureOr<Tensor> spaceToDepth(Builder &b, const Tensor &x, int64_t block, BlockOrder order);

/// Sums the windows in `columns`, which is `[batch, channels * taps, windows]`, into an image.
FailureOr<Tensor> foldColumns(Builder &b, const Tensor &columns, ArrayRef<Dim> image,
                              ArrayRef<Dim> kernel, const Window &window);

/// Undoes a max pool: puts each element at its row-major offset in an image of `shape`, with zeros
/// elsewhere. If `shape` is empty, the image is the smallest that pools to `x`.
FailureOr<Tensor> unpool(Builder &b, const Tensor &x, const Tensor &offsets,
                         ArrayRef<int64_t> kernel, Window window, ArrayRef<Dim> shape);

} // namespace tensorc
