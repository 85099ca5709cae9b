// Many models are trained or published in f16 or bf16, and exported in f32. Their weights lose
// nothing by being stored in 16 bits again, and a product of few rows then takes half the time.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinTypes.h"

namespace tensorc {

/// Whether `half` holds every one of these f32, whose bytes may be unaligned.
bool fitsExactly(ArrayRef<char> floats, FloatType half);

} // namespace tensorc
