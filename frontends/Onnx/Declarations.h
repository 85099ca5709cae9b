// Reads what a graph declares of its inputs and outputs.
#pragma once

#include "compiler/Support/Signature.h"
#include "llvm/Support/Error.h"

namespace onnx {
class ValueInfoProto;
} // namespace onnx

namespace tensorc {

/// Fills in as much of `port` as it can, even if it fails. No message names the port.
llvm::Error readDeclaration(const onnx::ValueInfoProto &value, MLIRContext &context, Port &port);

/// The same for a declaration that need not be whole or supported.
Port skimDeclaration(const onnx::ValueInfoProto &value, MLIRContext &context);

/// Before this version of the format, every initializer had to be an input, and none is a default.
inline constexpr int64_t firstVersionWithDefaults = 4;

} // namespace tensorc
