#include "frontends/Builder/Core/Generic.h"
#include "frontends/Builder/Core/Magnitude.h"
#include "frontends/Builder/Indexing/Remap.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tensorc {

/// The index in `[0, size)` that `index`, which may lie outside, reads.
static Scalar foldIndex(const Scalar &index, const Dim &size, PadMode mode, bool turnsOnce) {
  if (mode == PadMode::Edge)
    return clamp(index, 0, size - 1);
  if (mode == PadMode::Wrap)
    return mod(index, max(size, 1));
  int64_t repeat = mode == PadMode::Symmetric ? 1 : 0;
  Dim period = max((size - 1 + repeat) * 2, 1);
  Scalar phase = turnsOnce ? max(index, -index - repeat) : mod(index, period);
  return clamp(min(phase, period - repeat - phase), 0, size - 1);
}

Tensor pad(Builder &b, const Tensor &x, ArrayRef<Dim> before, ArrayRef<Dim> after,
           const Scalar &value, PadMode mode) {
  // Negative amounts crop first. What is left to add is `low` and `high`.
  Shape shape, offsets, kept, low, high; // NOLINT(readability-isolate-declaration)
  for (auto [size, front, back] : llvm::zip_equal(x.shape, before, after)) {
    checkMagnitude(b, front, "the padding");
    checkMagnitude(b, back, "the padding");
    b.require(le(0, size + front + back), "cannot pad an axis of size {0} by {1} and {2}",
              {size, front, back});
    shape.push_back(b.simplify(size + front + back));
    if (b.proves(both(le(0, front), le(0, back)))) {
      offsets.push_back(0);
      kept.push_back(size);
      low.push_back(b.simplify(front));
      high.push_back(b.simplify(back));
      continue;
    }
    shape.back() = b.abbreviate(shape.back());
    offsets.push_back(min(max(-front, 0), size));
    kept.push_back(b.abbreviate(max(size + min(back, 0) - offsets.back(), 0)));
    low.push_back(b.abbreviate(min(max(front, 0), shape.back())));
    high.push_back(b.simplify(shape.back() - low.back() - kept.back()));
  }
  checkMagnitude(b, shape, "the padded tensor");
  Tensor core = extractSlice(b, x, offsets, kept);
  auto isZero = [](const Dim &amount) { return amount == 0; };
  if (b.hasFailed() || (llvm::all_of(low, isZero) && llvm::all_of(high, isZero)))
    return core;

  if (mode == PadMode::Constant) {
    if (core.isStaticallyEmpty())
      return b.full(shape, x.elementType, value);
    if (Builder::isKnown(core) && Builder::isSmall(shape))
      return generateFrom(b, core, shape, x.elementType, [&](ArrayRef<Scalar> at) {
        Scalar isInside = b.scalar(true, b.getI1Type());
        Scalars source;
        for (auto [index, start, size] : llvm::zip_equal(at, low, kept)) {
          source.push_back(clamp(index - start, 0, size - 1));
          isInside = isInside & (source.back() == index - start);
        }
        return select(isInside, b.extract(core, source), b.scalar(value, x.elementType));
      });
    auto amounts = std::array{b.getMixed(low), b.getMixed(high)};
    Value filler = b.scalar(value, x.elementType).getValue();
    return b.wrap(b.emit<tensor::PadOp>(Type(), core.value, amounts[0], amounts[1], filler),
                  x.elementType, shape);
  }

  for (auto [size, padded] : llvm::zip_equal(kept, shape))
    b.require(either(lt(0, size), eq(padded, 0)), "cannot extend an axis that is empty");
  auto axes = llvm::filter_to_vector(llvm::seq(x.getRank()), [&](int64_t axis) {
    return !isZero(low[axis]) || !isZero(high[axis]);
  });
  return remap(b, core, shape, axes, [&](int64_t axis, const Scalar &index) {
    return foldIndex(index - low[axis], kept[axis], mode,
                     b.proves(lt(max(low[axis], high[axis]), kept[axis])));
  });
}

} // namespace tensorc
