// Applies one of Winograd's matrices to buffers.
#pragma once

#include "compiler/Support/Formula.h"
#include "compiler/Target/Packing.h"
#include "compiler/Tile/Nest.h"

namespace tensorc {

/// What is done to each element before a transform, and to each result after it.
using ElementConversion = function_ref<Formula(Formula)>;

/// Multiplies `matrix` into the first loop of `from`, giving that of `to`. The other loops, of
/// `sizes`, are carried along.
void emitTransform(ImplicitLocOpBuilder &b, const WinogradTransform::Matrix &matrix,
                   const StridedAccess &from, const StridedAccess &to, ArrayRef<Index> sizes,
                   ElementConversion before = nullptr, ElementConversion after = nullptr);

} // namespace tensorc
