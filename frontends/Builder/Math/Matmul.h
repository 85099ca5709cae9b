#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

struct MatmulOptions {
  /// These swap the last two axes. A vector has none to swap.
  bool transposeLhs = false;
  bool transposeRhs = false;
  double scale = 1;
  /// Broadcasts to the result.
  std::optional<Tensor> bias;
  double biasScale = 1;
  /// The default is the type of the operands.
  Type resultType;
  /// Whether `lhs` may be rounded to bytes, where `rhs` is a quantised weight.
  bool mayRoundLhs = false;
};

/// NumPy's `matmul`: `scale * (lhs @ rhs) + biasScale * bias`. The operands have one type.
FailureOr<Tensor> matmul(Builder &b, const Tensor &lhs, const Tensor &rhs,
                         const MatmulOptions &options = {});

} // namespace tensorc
