// f16 and bf16 say how a value is stored, not how precisely it is passed from node to node. As in
// ONNX Runtime, what a node computes reaches the next in f32, and models rely on that: the squares
// in a norm overflow f16.
//
// While a model is built, each result has its declared type, by a conversion that is marked as
// deferred. `dropDeferredRoundings` then gives f32 to all that follows from such conversions.
// Inputs and weights, and what is only moved from them, keep their 16 bits.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

inline bool isHalf(Type type) { return isa<Float16Type, BFloat16Type>(type); }

/// Gives an `f32` the half type `type`, without asking for it to be rounded.
Value deferRounding(Builder &b, Value value, Type type);
/// The `f32` that `deferRounding` made `value` from, or null.
Value findUnrounded(Value value);
/// Whether a deferred rounding is among the ops that compute `value`.
bool dependsOnDeferredRounding(Value value);

/// A conversion that the model asks for. Unlike `convert`, it does round to a half type.
Tensor castElements(Builder &b, const Tensor &x, Type elementType);

/// `entry` is the complete body of the model's function, whose results keep their types.
void dropDeferredRoundings(Block &entry);

} // namespace tensorc
