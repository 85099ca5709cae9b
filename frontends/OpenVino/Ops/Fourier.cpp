#include "frontends/Builder/Math/Fourier.h"
#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Indexing/Slice.h"
#include "frontends/OpenVino/OpTable.h"

namespace tensorc::openvino {

/// Transforms one axis after another. The real side of a one-sided transform, which is that of the
/// last axis named, has no axis of parts.
static FailureOr<Tensor> importTransform(Layer &layer, Builder &b, bool inverse, bool oneSided) {
  FailureOr<Tensor> x = layer.input(0);
  if (oneSided && !inverse)
    x = unsqueeze(b, *x, {Dim(-1)});
  FailureOr<Shape> axes = layer.dims(1);
  FailureOr<Shape> lengths = layer.dims(2);
  if (b.hasFailed() || axes->empty() || (layer.hasInput(2) && lengths->size() != axes->size()))
    return b.error("it needs at least one axis, and a length for each or for none");

  for (size_t step : llvm::seq(axes->size())) {
    size_t index = inverse ? step : axes->size() - 1 - step;
    const Dim &axis = (*axes)[index];
    FourierOptions options{.axis = axis - lt(axis, 0).toDim(),
                           .inverse = inverse,
                           .oneSided = oneSided && index + 1 == axes->size()};
    if (layer.hasInput(2) && (*lengths)[index] != -1)
      options.length = (*lengths)[index];
    x = fourier(b, *x, options);
    if (failed(x))
      return failure();
  }
  return oneSided && inverse ? squeeze(b, *x, {Dim(-1)}) : *x;
}

/// The signal's batch axis is optional, and a short window is centred in its frame.
static FailureOr<Tensor> importStft(Layer &layer, Builder &b) {
  const Tensor &signal = layer.input(0);
  const Tensor &window = layer.input(1);
  if (signal.getRank() < 1 || signal.getRank() > 2 || window.getRank() != 1)
    return b.error("needs a signal of rank 1 or 2 and a window of rank 1, not " +
                   toString(signal.shape) + " and " + toString(window.shape));
  Dim length = layer.dim(2);
  Dim slack = length - window.shape[0];
  b.require(le(0, slack), "the window is longer than a frame of {0}", length);
  Dim before = floorDiv(slack, 2);
  bool isBatched = signal.getRank() == 2;
  Tensor batch = reshape(b, signal, {isBatched ? signal.shape[0] : 1, signal.shape.back(), 1});
  FailureOr<Tensor> frames = shortTimeFourier(
      b, batch, length, layer.dim(3), pad(b, window, before, slack - before), /*oneSided=*/true);
  if (failed(frames))
    return failure();
  Tensor result = layer.flag("transpose_frames", false) ? moveAxis(b, *frames, 1, 2) : *frames;
  return isBatched ? result : squeeze(b, result, {Dim(0)});
}

void addFourierOps(OpTable &ops) {
  auto add = [&](StringRef name, bool inverse, bool oneSided) {
    ops.add(name, {oneSided ? 9 : 7, "fi|i"},
            [=](Layer &layer, Builder &b) { return importTransform(layer, b, inverse, oneSided); });
  };
  add("DFT", /*inverse=*/false, /*oneSided=*/false);
  add("IDFT", /*inverse=*/true, /*oneSided=*/false);
  add("RDFT", /*inverse=*/false, /*oneSided=*/true);
  add("IRDFT", /*inverse=*/true, /*oneSided=*/true);
  ops.add("STFT", {15, "FFii"}, importStft);
}

} // namespace tensorc::openvino
