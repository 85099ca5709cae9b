// The ports that are not plain tensors, as the C interface and people see them.
#pragma once

#include "compiler/Support/Signature.h"
#include "tensorc/tensorc.h"

namespace tensorc {

tensorc_form getAbiForm(const Port &port);

/// Such as `sequence of float32[n, 3]`, where `axes` is `n, 3`.
std::string formatPortType(tensorc_type type, const tensorc_form &form, StringRef axes);

} // namespace tensorc
