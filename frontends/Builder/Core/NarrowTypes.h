// The floats of 8, 6 and 4 bits and the integers of 4 and 2, which the IR holds as bytes.
#pragma once

#include "frontends/Builder/Core/Scalar.h"

namespace tensorc {

/// The value of a narrow element, in its compute type.
Scalar decodeNarrow(const Scalar &element);

struct NarrowingOptions {
  /// Whether a float that is out of range becomes the largest finite value.
  bool saturate = true;
  /// For the type that holds only an exponent. The other floats round to the nearest even.
  enum class Rounding : uint8_t { Up, Down, Nearest } rounding = Rounding::Up;
};

/// Converts a value of a compute type to the narrow `type`.
Scalar encodeNarrow(const Scalar &value, Type type, const NarrowingOptions &options = {});

} // namespace tensorc
