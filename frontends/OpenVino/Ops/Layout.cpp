#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Core/Broadcast.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Rearrange.h"
#include "frontends/OpenVino/OpTable.h"

namespace tensorc::openvino {

static FailureOr<Tensor> importReshape(Layer &layer, Builder &b) {
  FailureOr<Shape> target = layer.dims(1);
  if (failed(target))
    return failure();
  // A scalar 1 stands for the empty shape.
  if (layer.input(1).getRank() == 0 && (*target)[0] == 1)
    target->clear();
  return reshapeToTarget(b, layer.input(0), *target, layer.flag("special_zero", false));
}

/// An axis whose size is not 1 stays. One whose size is dynamic must turn out to be 1 if it is
/// named, and must not if no axis is, since ranks are static.
static FailureOr<Tensor> importSqueeze(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  FailureOr<Shape> axes = layer.dims(1);
  if (failed(axes))
    return failure();
  if (axes->empty())
    return squeezeAll(b, x);
  Shape removed;
  for (Dim axis : *axes) {
    if (axis.isConstant()) {
      FailureOr<int64_t> normal = b.normalizeAxis(axis.getStaticSize(), x.getRank());
      if (failed(normal))
        return failure();
      axis = *normal;
      if (b.proves(ne(x.shape[*normal], 1)) || llvm::is_contained(removed, axis))
        continue;
    }
    removed.push_back(axis);
  }
  return squeeze(b, x, removed);
}

static FailureOr<Tensor> importUnsqueeze(Layer &layer, Builder &b) {
  FailureOr<Shape> axes = layer.dims(1);
  if (failed(axes))
    return failure();
  return unsqueeze(b, layer.input(0), *axes);
}

static FailureOr<Tensor> importTranspose(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  FailureOr<SmallVector<int64_t>> order = layer.axes(1, x.getRank());
  if (failed(order))
    return failure();
  if (order->empty())
    llvm::append_range(*order, llvm::reverse(llvm::seq(x.getRank())));
  if (std::ssize(*order) != x.getRank())
    return b.error("the order has " + Twine(order->size()) + " axes, but the input has " +
                   Twine(x.getRank()));
  return transpose(b, x, *order);
}

/// Input 2 gives, in ascending order, the axis of `target` for each axis of the first input.
static FailureOr<Tensor> broadcastExplicitly(Layer &layer, Builder &b, const Shape &target) {
  const Tensor &x = layer.input(0);
  FailureOr<SmallVector<int64_t>> axes = layer.axes(2, std::ssize(target));
  if (failed(axes) || !llvm::is_sorted(*axes) ||
      (x.getRank() > 0 && axes->size() != x.shape.size()))
    return b.error("the mapping must give an axis for each of the input's, in ascending order");
  Shape spread(target.size(), 1);
  for (auto [size, axis] : llvm::zip_first(x.shape, *axes))
    spread[axis] = size;
  return broadcastTo(b, reshape(b, x, spread), target);
}

static FailureOr<Tensor> importBroadcast(Layer &layer, Builder &b) {
  enum class Mode : uint8_t { NumPy, Bidirectional, Explicit };
  auto mode = layer.choice<Mode>("mode", {{"numpy", Mode::NumPy},
                                          {"bidirectional", Mode::Bidirectional},
                                          {"explicit", Mode::Explicit},
                                          {"none", Mode::Explicit}});
  const Tensor &x = layer.input(0);
  FailureOr<Shape> target = layer.sizes(1);
  if (failed(target))
    return failure();
  if (mode == Mode::Explicit)
    return broadcastExplicitly(layer, b, *target);
  return broadcastTo(b, x, mode == Mode::NumPy ? *target : broadcastShapes(b, x.shape, *target));
}

/// The shorter of the shape and the repeats gets leading ones.
static FailureOr<Tensor> importTile(Layer &layer, Builder &b) {
  FailureOr<Shape> repeats = layer.dims(1);
  if (failed(repeats))
    return failure();
  Shape shape = layer.input(0).shape;
  size_t rank = std::max(shape.size(), repeats->size());
  shape.insert(shape.begin(), rank - shape.size(), 1);
  repeats->insert(repeats->begin(), rank - repeats->size(), 1);
  for (Dim &count : *repeats)
    count = max(count, 0);
  return tile(b, reshape(b, layer.input(0), shape), *repeats);
}

static FailureOr<Tensor> importShuffleChannels(Layer &layer, Builder &b) {
  const Tensor &x = layer.input(0);
  FailureOr<int64_t> axis = layer.axis("axis", 1, x.getRank());
  int64_t groups = layer.integer("group", 1);
  if (failed(axis) || groups < 1)
    return b.error("there are " + Twine(groups) + " groups");
  Shape grouped = x.shape;
  grouped[*axis] = floorDiv(x.shape[*axis], groups);
  grouped.insert(grouped.begin() + *axis, groups);
  return reshape(b, moveAxis(b, reshape(b, x, grouped), *axis, *axis + 1), x.shape);
}

void addLayoutOps(OpTable &ops) {
  ops.add("Broadcast", {1, "ti|i"}, importBroadcast);
  ops.add("Reshape", {1, "ti"}, importReshape);
  ops.add("ShuffleChannels", {1, "t"}, importShuffleChannels);
  ops.add("Squeeze", {1, "t|i"}, importSqueeze);
  ops.add("Tile", {1, "ti"}, importTile);
  ops.add("Transpose", {1, "ti"}, importTranspose);
  ops.add("Unsqueeze", {1, "ti"}, importUnsqueeze);
  for (auto [name, move] : {std::make_pair("DepthToSpace", &depthToSpace),
                            std::make_pair("SpaceToDepth", &spaceToDepth)}) {
    ops.add(name, {1, "t"}, [move](Layer &layer, Builder &b) {
      auto order = layer.choice<BlockOrder>("mode", {{"blocks_first", BlockOrder::BlocksFirst},
                                                     {"depth_first", BlockOrder::ChannelsFirst}});
      return move(b, layer.input(0), layer.integer("block_size", 1), order);
    });
  }
}

} // namespace tensorc::openvino
