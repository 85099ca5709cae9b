#include "frontends/Builder/Core/Broadcast.h"

#include "compiler/Dialect/Ops.h"
#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace tensorc {

/// The condition that an axis of `size` broadcasts to one of `target`.
static Condition fits(const Dim &size, const Dim &target) {
  return either(eq(size, target), mayStretch(size, target) ? eq(size, 1) : false);
}

static std::string describeMismatch(ArrayRef<Dim> lhs, StringRef verb, ArrayRef<Dim> rhs) {
  constexpr size_t longestText = 120;
  std::string shapes = toString(lhs) + verb.str() + toString(rhs);
  return shapes.size() > longestText ? "sizes {0} and {1} do not broadcast"
                                     : "cannot broadcast " + shapes + ": sizes {0} and {1} differ";
}

Shape broadcastShapes(Builder &b, ArrayRef<Dim> lhs, ArrayRef<Dim> rhs) {
  Shape shape(lhs.size() > rhs.size() ? lhs : rhs);
  for (auto [size, left, right] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(lhs), llvm::reverse(rhs))) {
    if (left == right)
      continue;
    if (b.onBroadcast)
      b.onBroadcast(left, right);
    Dim x = b.simplify(left);
    Dim y = b.simplify(right);
    Condition condition = either(fits(x, y), fits(y, x));
    if (!condition.isTrue())
      b.require(condition, describeMismatch(lhs, " with ", rhs), {x, y});
    size = b.simplify(broadcast(x, y));
    b.assume(fits(b.simplify(x), size));
    b.assume(fits(b.simplify(y), size));
  }
  for (Dim &size : shape)
    size = b.simplify(size);
  return shape;
}

BroadcastSource prepareBroadcast(Builder &b, const Tensor &x, ArrayRef<Dim> shape) {
  auto added = static_cast<int64_t>(shape.size()) - x.getRank();
  if (added < 0)
    (void)b.error("cannot broadcast " + toString(x.shape) + " to " + toString(shape));
  for (auto [size, target] : llvm::zip(llvm::reverse(x.shape), llvm::reverse(shape))) {
    if (size == target || size == 1)
      continue;
    if (b.onBroadcast)
      b.onBroadcast(size, target);
    b.require(fits(b.simplify(size), b.simplify(target)), describeMismatch(x.shape, " to ", shape),
              {size, target});
  }
  if (b.hasFailed())
    return {b.empty({}, x.elementType), {}};

  BroadcastSource source;
  Shape own;
  Shape stretched;
  SmallVector<int64_t> stretchedAxes;
  SmallVector<Value> stretchedSizes;
  for (int64_t axis : llvm::seq(x.getRank())) {
    Dim size = b.simplify(x.shape[axis]);
    Dim target = b.simplify(shape[added + axis]);
    if (size == 1 && target != 1)
      continue;
    if (size != target && !size.isConstant() && mayStretch(size, target)) {
      stretchedAxes.push_back(static_cast<int64_t>(own.size()));
      stretchedSizes.push_back(b.getValue(target));
    }
    own.push_back(size);
    stretched.push_back(size.isConstant() ? size : target);
    source.axes.push_back(added + axis);
  }
  source.tensor = reshape(b, x, own);
  if (!stretchedAxes.empty()) {
    RankedTensorType type = b.getTensorType(stretched, x.elementType);
    source.tensor =
        b.wrap(b.emit<StretchOp>(type, source.tensor.value, stretchedAxes, stretchedSizes),
               x.elementType, stretched);
  }
  return source;
}

Tensor repeatAlong(Builder &b, const Tensor &x, ArrayRef<Dim> shape, ArrayRef<int64_t> axes) {
  if (axes.empty())
    return b.wrap(x.value, x.elementType, shape);
  Tensor result = b.empty(shape, x.elementType);
  if (!result.isStaticallyEmpty())
    result.value = b.emit<linalg::BroadcastOp>(x.value, result.value, axes)->getResult(0);
  return result;
}

Tensor broadcastTo(Builder &b, const Tensor &x, ArrayRef<Dim> shape) {
  if (ArrayRef(x.shape) == shape)
    return x;
  BroadcastSource source = prepareBroadcast(b, x, shape);
  if (b.hasFailed())
    return b.empty(shape, x.elementType);
  if (Builder::isKnown(x) && Builder::isSmall(shape))
    return generateFrom(b, x, shape, x.elementType, [&](ArrayRef<Scalar> at) {
      return b.extract(x, at.take_back(x.getRank()));
    });
  if (Builder::isKnown(x) && x.getElementCount() == 1)
    return b.full(shape, x.elementType, b.getOnlyElement(x));
  SmallVector<int64_t> axes;
  for (int64_t axis : llvm::seq<int64_t>(shape.size()))
    if (!llvm::is_contained(source.axes, axis))
      axes.push_back(axis);
  return repeatAlong(b, source.tensor, shape, axes);
}

Tensor alignToAxis(Builder &b, const Tensor &x, int64_t axis, int64_t rank) {
  Shape shape = x.shape;
  shape.append(std::max<int64_t>(rank - axis - x.getRank(), 0), 1);
  return reshape(b, x, shape);
}

} // namespace tensorc
