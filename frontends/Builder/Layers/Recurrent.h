// Recurrent layers. The order of gates in the weights is ONNX's.
#pragma once

#include "frontends/Builder/Math/Quantize.h"

#include <functional>

namespace tensorc {

/// The gates are: one for Plain; update, reset, hidden for Gru; input, output, forget, cell for
/// Lstm.
enum class CellKind : uint8_t { Plain, Gru, Lstm };
using GateFunction = std::function<Scalar(const Scalar &)>;

/// One direction of a layer.
struct RecurrentOptions {
  CellKind kind = CellKind::Plain;
  /// `[gates * hidden, features]` and `[gates * hidden, hidden]`.
  Tensor inputWeights;
  Tensor hiddenWeights;
  /// For an Lstm whose weights are bytes, with parameters for each of their rows or for all. The
  /// whole input is then quantised by its range, and so is the state at each step.
  std::optional<Quantization> inputQuantization;
  std::optional<Quantization> hiddenQuantization;
  /// `[gates * hidden]`.
  std::optional<Tensor> inputBias;
  std::optional<Tensor> hiddenBias;
  /// `[3 * hidden]`, for an Lstm's input, output and forget gates.
  std::optional<Tensor> peepholes;
  /// `[batch, hidden]`. They default to zero.
  std::optional<Tensor> initialHidden;
  std::optional<Tensor> initialCell;
  /// `[batch]`. Past its length, a sequence keeps its state and gives zeros. The state of an
  /// empty sequence is zero.
  std::optional<Tensor> lengths;

  /// One for Plain. For the others, that of the gates and that of the candidate, and then for Lstm
  /// that of the output.
  SmallVector<GateFunction, 3> activations;
  /// Bounds the inputs of the gates and the candidate.
  std::optional<double> clip;
  bool reverse = false;
  /// For Gru: whether the reset gate scales the state's projection rather than the state.
  bool linearBeforeReset = false;
  /// For Lstm: whether the forget gate is one minus the input gate.
  bool coupleGates = false;
  bool wantsSequence = true;
};

struct RecurrentResult {
  /// `[steps, batch, hidden]`, if it was wanted.
  Tensor sequence;
  Tensor hidden;
  /// Only for Lstm.
  Tensor cell;
};

/// `x` is `[steps, batch, features]`.
FailureOr<RecurrentResult> recurrent(Builder &b, const Tensor &x, const RecurrentOptions &options);

} // namespace tensorc
