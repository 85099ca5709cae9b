// Decides how each product of a kernel runs, and writes that on it as a `#tensorc.gemm`.
#pragma once

#include "compiler/Tile/Contraction.h"

namespace tensorc {

/// What the calls of a kernel tell about its dynamic sizes.
struct SizeGuess {
  /// The nearest to `usual` that the model's bounds allow a size to be.
  int64_t operator()(const Index &size, int64_t usual) const;

  const Kernel &kernel;
  ArrayRef<func::CallOp> calls;
  DimAnalysis &dims;
};

/// Which of Winograd's convolutions the root of a kernel runs as. Along a line, some tiles take the
/// ordinary product.
enum class Transform : uint8_t { None, Line, Squares };

/// `owner` is the kernel, or its producer.
void chooseGemms(Kernel &owner, const SizeGuess &guess, Transform transform = Transform::None);

/// Sets the micro-kernel, or null, and how it is kept exact. Gives its speed.
double chooseMicroKernel(const Kernel &owner, const SizeGuess &guess, Contraction &c,
                         bool isWinograd);

} // namespace tensorc
