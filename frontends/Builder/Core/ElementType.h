// The element types that users see, and how the IR holds them.
//
// A true type is a builtin one: `i1` is bool, signless integers are signed, and `ui8` is unsigned.
// That leaves `si64` free to stand for a string, which is held as an id: equal strings have equal
// ids, so whatever moves or compares integers serves for strings too.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinTypes.h"

#include <string>

namespace tensorc {

inline bool isFloat(Type type) { return isa<FloatType>(type); }
inline bool isBool(Type type) { return type.isInteger(1); }
inline bool isInteger(Type type) { return type.isIntOrIndex() && !isBool(type); }
inline bool isUnsigned(Type type) { return type.isUnsignedInteger() || isBool(type); }
inline bool isString(Type type) { return type.isSignedInteger(64); }
inline Type getStringType(MLIRContext *context) {
  return IntegerType::get(context, 64, IntegerType::Signed);
}
/// The 8-bit and 4-bit floats, and the 4-bit and 2-bit integers.
bool isNarrow(Type type);

/// Whether a Dim can stand for an element: a bool, an index, or a signed integer of 8 bits or more.
inline bool isSymbolic(Type type) { return type.isSignlessIntOrIndex() && !isNarrow(type); }

/// The type in the IR: signless, and `i8` for a narrow type.
Type getStorageType(Type type);
/// The type that arithmetic is done in: `f32` for smaller floats, and 8 bits for smaller integers.
Type getComputeType(Type type);
/// The type in which products are summed: the compute type, but `i32` for `i16`.
inline Type getSumType(Type type) {
  return type.isSignlessInteger(16) ? IntegerType::get(type.getContext(), 32)
                                    : getComputeType(type);
}
/// NumPy's name for the type.
std::string getTypeName(Type type);

} // namespace tensorc
