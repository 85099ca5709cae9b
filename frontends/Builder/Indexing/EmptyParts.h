#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// Prepares the operands of a `concat` along `axis`, of which one with no entries on that axis may
/// have any other sizes. What cannot be concatenated for another reason is returned as it is.
Tensors fitEmptyParts(Builder &b, Tensors parts, int64_t axis);

} // namespace tensorc
