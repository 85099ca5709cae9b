// A product of quantised operands, as a sum over their bytes and a correction of its result.
#pragma once

#include "compiler/Quantize/Terms.h"

namespace tensorc {

/// An operand that is `(steps - zero) * scale`, along the loops of its product.
struct Factor {
  /// Bytes. Where the operand is padded, they are padded with the zero point.
  Term steps;
  /// In f32. The scale may be null.
  Term zero, scale;
  bool isUnsigned;
  /// The least and the greatest of the zero points, if they are constants.
  std::optional<std::pair<int64_t, int64_t>> zeroRange;

  bool hasZero() const { return zeroRange != std::pair<int64_t, int64_t>(0, 0); }
};

/// Emits what `product` computes. The weights are signed, and no parameter varies along a
/// reduction.
Value emitIntegerSums(ImplicitLocOpBuilder &b, linalg::GenericOp product, const Factor &activations,
                      const Factor &weights);

/// Whether a product is a window with too few filters for a micro-kernel, such as a depthwise
/// convolution, and so short that its integer sums are exact in f32.
bool sumsInFloats(linalg::GenericOp product);

} // namespace tensorc
