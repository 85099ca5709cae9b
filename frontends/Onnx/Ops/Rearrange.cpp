// Ops that spread an image's channels over space, or gather them from it.

#include "frontends/Builder/Indexing/Rearrange.h"
#include "frontends/Builder/Layers/ConvTranspose.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static FailureOr<Tensor> importConvTranspose(Node &node, Builder &b) {
  // Some exporters put the batch and the channels in the shape too.
  SmallVector<int64_t> shape = node.integers("output_shape");
  ConvOptions conv = readConvOptions(node, b, 1, 2);
  bool isWhole = shape.size() == node.input(0).shape.size() && shape.size() > 2;
  return convTranspose(b, node.input(0), b.simplify(node.input(1)),
                       {.conv = conv,
                        .outputPadding = node.integers("output_padding"),
                        .outputShape = Shape(shape.begin() + (isWhole ? 2 : 0), shape.end())});
}

static BlockOrder readBlockOrder(Node &node) {
  return node.choice<BlockOrder>(
      "mode", {{"DCR", BlockOrder::BlocksFirst}, {"CRD", BlockOrder::ChannelsFirst}});
}

static FailureOr<Tensor> importDepthToSpace(Node &node, Builder &b) {
  return depthToSpace(b, node.input(0), node.integer("blocksize"), readBlockOrder(node));
}

static FailureOr<Tensor> importSpaceToDepth(Node &node, Builder &b) {
  return spaceToDepth(b, node.input(0), node.integer("blocksize"), readBlockOrder(node));
}

static FailureOr<Tensor> importCol2Im(Node &node, Builder &b) {
  FailureOr<Shape> image = b.getDims(node.input(1), "the image's shape");
  FailureOr<Shape> block = b.getDims(node.input(2), "the block's shape");
  if (failed(image) || failed(block))
    return failure();
  return foldColumns(b, node.input(0), *image, *block, readWindow(node));
}

static FailureOr<Tensor> importMaxUnpool(Node &node, Builder &b) {
  FailureOr<Shape> shape =
      node.hasInput(2) ? b.getSizes(node.input(2), "the output shape") : Shape();
  if (failed(shape))
    return failure();
  return unpool(b, node.input(0), node.input(1), node.integers("kernel_shape"), readWindow(node),
                *shape);
}

void addRearrangeOps(OpTable &ops) {
  ops.add("ConvTranspose", {}, importConvTranspose);
  ops.add("DepthToSpace", {}, importDepthToSpace);
  ops.add("SpaceToDepth", {}, importSpaceToDepth);
  ops.add("Col2Im", {.since = 18}, importCol2Im);
  ops.add("MaxUnpool", {.since = 9}, importMaxUnpool);
}

} // namespace tensorc
