// How IR files spell element types and shapes.
#pragma once

#include "compiler/Support/Signature.h"
#include "frontends/Builder/Core/Builder.h"

namespace tensorc::openvino {

/// Takes both spellings, such as `f32` and `FP32`.
FailureOr<Type> parseElementType(Builder &b, StringRef text);

/// Parses a list such as `1,?,-1,2..8,..8`. For `...`, an unknown rank, the result is empty.
FailureOr<std::optional<std::vector<Axis>>> parseShape(Builder &b, StringRef text);

/// Splits at commas, and trims each item. Blank text has no items.
SmallVector<StringRef> splitList(StringRef text);

} // namespace tensorc::openvino
