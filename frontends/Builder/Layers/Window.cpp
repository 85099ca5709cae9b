#include "frontends/Builder/Layers/Window.h"

#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"

namespace tensorc {

LogicalResult Window::complete(Builder &b, int64_t spatialRank) {
  auto fill = [&](SmallVector<int64_t> &list, StringRef name, int64_t fallback, int64_t least) {
    if (list.empty())
      list.assign(spatialRank, fallback);
    if (std::ssize(list) != spatialRank)
      return b.error("the input has " + Twine(spatialRank) + " spatial axes, but there are " +
                     name + " for " + Twine(list.size()));
    if (llvm::any_of(list, [&](int64_t entry) { return entry < least || entry > INT32_MAX; }))
      return b.error("the " + name + " " + toString(Shape(ArrayRef(list))) + " are out of range");
    return success();
  };
  return success(succeeded(fill(strides, "strides", 1, 1)) &&
                 succeeded(fill(dilations, "dilations", 1, 1)) &&
                 succeeded(fill(padsBefore, "pads", 0, INT32_MIN)) &&
                 succeeded(fill(padsAfter, "pads", 0, INT32_MIN)));
}

FailureOr<WindowPlacement> placeWindow(Builder &b, const Tensor &x, ArrayRef<Dim> kernel,
                                       Window window) {
  if (kernel.empty() || x.shape.size() != kernel.size() + 2)
    return b.error("a kernel of shape " + toString(kernel) + " does not suit an input of shape " +
                   toString(x.shape) + ", which must be [batch, channels, spatial axes...]");
  if (failed(window.complete(b, std::ssize(kernel))))
    return failure();
  WindowPlacement placed{window.strides, window.dilations, Shape(kernel)};
  for (auto [axis, taps] : llvm::enumerate(kernel)) {
    b.require(lt(0, taps), "the kernel's size is {0}", taps);
    const Dim &size = x.shape[axis + 2];
    int64_t stride = window.strides[axis];
    Dim extent = (taps - 1) * window.dilations[axis] + 1;
    Dim before = window.autoPad == AutoPad::Explicit ? window.padsBefore[axis] : 0;
    Dim after = window.autoPad == AutoPad::Explicit ? window.padsAfter[axis] : 0;
    int64_t slip = window.keepsWindowInPadding ? stride - 1 : 0;
    placed.mayMissInput |=
        window.dilations[axis] > 1 || !b.proves(lt(max(before, after + slip), taps));
    Dim overhang = 0;
    Dim output;
    if (window.autoPad == AutoPad::SameUpper || window.autoPad == AutoPad::SameLower) {
      output = ceilDiv(size, stride);
      Dim total = max((output - 1) * stride + extent - size, 0);
      before = floorDiv(total + (window.autoPad == AutoPad::SameLower ? 1 : 0), 2);
      after = floorDiv(total + (window.autoPad == AutoPad::SameUpper ? 1 : 0), 2);
    } else {
      Dim padded = size + before + after;
      Dim slack = padded - extent + (window.ceilMode ? stride - 1 : 0);
      int64_t leastSlack = !window.mayExceedInput ? 0 : 1 - (window.ceilMode ? 1 : 2) * stride;
      b.require(both(le(leastSlack, slack), either(le(extent, before + after), lt(0, size))),
                "a window of size {0} does not fit axis {1}, whose padded size is {2}",
                {extent, axis + 2, padded});
      output = floorDiv(slack, stride) + 1;
      if (window.ceilMode) {
        if (!window.keepsWindowInPadding)
          output = min(output, ceilDiv(size + before, stride));
        overhang = max((output - 1) * stride + extent - padded, 0);
        // With one tap and stride 1, linalg takes the padded input's size for the result's.
        if (!window.keepsWindowInPadding && stride == 1)
          after = min(after, extent - 1);
      } else if (!b.proves(le(0, slack))) {
        Condition hasWindow = b.simplify(lt(-stride, slack));
        output = max(output, hasWindow.toDim());
        overhang = b.simplify(max(-slack, 0));
      }
    }
    placed.output.push_back(b.simplify(output));
    placed.before.push_back(before);
    placed.after.push_back(after);
    placed.overhang.push_back(overhang);
  }
  if (b.hasFailed())
    return failure();
  return placed;
}

void WindowPlacement::padOverhang() {
  for (auto [padding, excess] : llvm::zip_equal(after, overhang))
    padding = padding + std::exchange(excess, 0);
}

Tensor WindowPlacement::prepareInput(Builder &b, const Tensor &x, const Scalar &padding) const {
  return padImage(b, moveAxis(b, x, 1, x.getRank() - 1), padding);
}

Tensor WindowPlacement::padImage(Builder &b, const Tensor &x, const Scalar &padding,
                                 size_t firstAxis) const {
  Shape low(x.getRank(), 0);
  Shape high(x.getRank(), 0);
  for (size_t axis : llvm::seq(kernel.size())) {
    low[firstAxis + axis] = before[axis];
    high[firstAxis + axis] = after[axis] + overhang[axis];
  }
  return pad(b, x, low, high, padding);
}

AffineExpr WindowPlacement::getInputIndex(Builder &b, int64_t axis, int64_t outputLoop,
                                          int64_t tapLoop) const {
  return b.getAffineDimExpr(outputLoop) * strides[axis] +
         b.getAffineDimExpr(tapLoop) * dilations[axis];
}

} // namespace tensorc
