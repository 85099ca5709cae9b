// Spectra. The window functions come from their function bodies.

#include "frontends/Builder/Indexing/Layout.h"
#include "frontends/Builder/Math/Fourier.h"
#include "frontends/Onnx/Ops/Families.h"

namespace tensorc {

static FailureOr<Tensor> importDft(Node &node, Builder &b) {
  FourierOptions options{.axis = node.getOpset() < 20 ? node.integer("axis", 1)
                                                      : readDim(node, b, 2, -2).value_or(0),
                         .inverse = node.flag("inverse", false),
                         .oneSided = node.flag("onesided", false)};
  if (node.hasInput(1))
    options.length = readDim(node, b, 1).value_or(0);
  if (b.hasFailed())
    return failure();
  return fourier(b, node.input(0), options);
}

static FailureOr<Tensor> importStft(Node &node, Builder &b) {
  std::optional<Tensor> window = node.optionalInput(2);
  if (!window && !node.hasInput(3))
    return b.error("needs a window or a frame length");
  FailureOr<Dim> step = readDim(node, b, 1);
  FailureOr<Dim> length = readDim(node, b, 3, window ? window->getElementCount() : 0);
  if (b.hasFailed())
    return failure();
  if (window)
    length =
        b.requireEqual(window->getElementCount(), *length, "the lengths of the window and a frame");
  // PyTorch exports a real signal without its last axis, and ONNX Runtime takes that.
  const Tensor &given = node.input(0);
  Tensor signal = given.getRank() == 2 ? unsqueeze(b, given, {2}) : given;
  return shortTimeFourier(b, signal, *length, *step, window, node.flag("onesided", true));
}

static FailureOr<Tensor> importMelWeightMatrix(Node &node, Builder &b) {
  FailureOr<Type> type = node.type("output_datatype", b.getF32Type());
  MelOptions options{.bands = readDim(node, b, 0).value_or(0),
                     .fourierLength = readDim(node, b, 1).value_or(0),
                     .sampleRate = b.getOnlyElement(node.input(2)),
                     .lowHertz = b.getOnlyElement(node.input(3)),
                     .highHertz = b.getOnlyElement(node.input(4))};
  if (b.hasFailed())
    return failure();
  return melFilters(b, options, *type);
}

void addSignalOps(OpTable &ops) {
  ops.add("DFT", {.since = 17}, importDft);
  ops.add("STFT", {.since = 17}, importStft);
  ops.add("MelWeightMatrix", {.since = 17}, importMelWeightMatrix);
}

} // namespace tensorc
