// Keeps the sizes that data or constants choose too small to wrap, which Dims assume.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// Makes sure that the product of `sizes`, leaving out signs and zeros, is below 2^56.
void checkMagnitude(Builder &b, ArrayRef<Dim> sizes, const Twine &what);

} // namespace tensorc
