// Moves a collapse_shape from before a generic to after it.
#pragma once

#include "compiler/Support/Structure.h"

namespace tensorc {

/// Splits the loops of a generic so that `input` reads the source of its collapse_shape. The other
/// operands are expanded to match, and the results collapsed. Returns the new op; or null, with
/// nothing changed, if a loop to be split is used in a window or as a number.
///
/// Upstream's expansion refuses maps that read a unit axis at 0, which every broadcast here does.
linalg::GenericOp splitLoops(RewriterBase &rewriter, OpOperand &input);

} // namespace tensorc
