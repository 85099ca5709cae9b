// Moves work on constants out of the body of a generic, to compile time.
#pragma once

#include "compiler/Quantize/Terms.h"

namespace tensorc {

/// The number that a scalar is, if it is a float constant.
std::optional<double> getConstantReal(Value scalar);

/// Whether a scalar of the body is computed from constants alone: scalars, and inputs that have
/// fewer axes than the op has loops.
bool isConstantParameter(linalg::GenericOp op, Value scalar);

/// Evaluates such a scalar for each position. Returns a constant if they all agree, and else the
/// element of a new input.
Value hoistParameter(linalg::GenericOp op, Value scalar);

/// Erases what the body no longer needs, and the inputs that it no longer reads.
void pruneBody(RewriterBase &rewriter, linalg::GenericOp op);

} // namespace tensorc
