// Tensors that are dequantised from bytes: finding them, and making them.
#pragma once

#include "compiler/Quantize/Terms.h"
#include "compiler/Support/Dequantization.h"

namespace tensorc {

/// A generic that dequantises one of its inputs, which has the shape of its result.
struct Quantized : Dequantization {
  /// Whether `tensor` is dequantised from bytes, in one elementwise op or in several.
  static bool isDequantized(Value tensor);
  /// Merges those ops into one.
  static std::optional<Quantized> isolate(RewriterBase &rewriter, Value tensor);

  OpOperand &getBytes() const { return op->getOpOperand(steps.getArgNumber()); }
  /// These are in f32, along the tensor's axes. The zero point has the bias taken out, and the
  /// scale is null if there is none.
  Term getZero(ImplicitLocOpBuilder &b) const;
  Term getScale(ImplicitLocOpBuilder &b) const;

  mutable linalg::GenericOp op;
};

/// The integers from `lowest` to `highest` that are nearest to `x / scale`, as bytes.
Term emitQuantization(ImplicitLocOpBuilder &b, const Term &x, const Term &scale, int64_t lowest,
                      int64_t highest);

/// What the low `bits` of each byte stand for, as a signed number of steps of `scale`.
Term emitDequantization(ImplicitLocOpBuilder &b, const Term &bytes, const Term &scale,
                        unsigned bits = 8);

/// The step at which the elements of `x` just reach `highest` steps. It is shared along the loops
/// that `layout` lacks.
Term emitSymmetricScale(ImplicitLocOpBuilder &b, const Term &x, AffineMap layout, int64_t highest);

} // namespace tensorc
