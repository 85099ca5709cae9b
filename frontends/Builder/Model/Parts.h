// How an input or output that is not a plain tensor is spelt as tensors of the model's function.
// `tensorc_adapted` in abi.h lays that down.
#pragma once

#include "compiler/Support/Signature.h"
#include "frontends/Builder/Control/Datum.h"
#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

/// The function's ports for an input.
std::vector<Port> getPartPorts(const Port &port);
/// Takes the input's parts from the front of `parts`.
Datum joinParts(Builder &b, const Port &port, ArrayRef<Tensor> &parts);

/// The parts of an output. `port` comes as it is declared, which counts only if the output is known
/// to be absent, and is given the form that the output has. A tensor's axes are left to the caller.
FailureOr<Tensors> splitIntoParts(Builder &b, const Datum &output, Port &port);

} // namespace tensorc
