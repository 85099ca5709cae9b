// Fourier transforms. The last axis of a signal has size 1 if it is real, and 2 if it is complex.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

struct FourierOptions {
  /// It may count from the end, where -1 is the axis of parts, and be known only at run time.
  Dim axis = -2;
  /// The signal is cut or padded with zeros to this length.
  std::optional<Dim> length;
  bool inverse = false;
  /// The signal is real, and the spectrum holds only the first `length / 2 + 1` frequencies.
  bool oneSided = false;
};
FailureOr<Tensor> fourier(Builder &b, const Tensor &x, const FourierOptions &options);

/// From `[batch, samples, parts]` to `[batch, frames, frequencies, 2]`.
FailureOr<Tensor> shortTimeFourier(Builder &b, const Tensor &signal, const Dim &frameLength,
                                   const Dim &frameStep, const std::optional<Tensor> &window,
                                   bool oneSided);

struct MelOptions {
  Dim bands;
  Dim fourierLength;
  Scalar sampleRate;
  Scalar lowHertz;
  Scalar highHertz;
};
/// The `[frequencies, bands]` matrix of triangular filters that are evenly spaced in mels.
Tensor melFilters(Builder &b, const MelOptions &options, Type elementType);

} // namespace tensorc
