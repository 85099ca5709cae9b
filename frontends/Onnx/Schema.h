// What ONNX's own definitions of its ops say about a node.
#pragma once

#include "frontends/Onnx/Graph.h"

namespace onnx {
class FunctionProto;
} // namespace onnx

namespace tensorc {

/// The newest opset of a domain that these definitions cover, or 1 if they do not have it.
int64_t getNewestOpset(StringRef domain = "");

bool hasSchema(const Step &step);
/// Checks the numbers of inputs and outputs, the required attributes, and the inputs' types.
LogicalResult checkAgainstSchema(Builder &b, const Step &step, ArrayRef<const Datum *> inputs);

bool hasFunctionBody(const Step &step);
/// ONNX's definition of the op in terms of others, with its attributes' defaults.
LogicalResult buildFunctionBody(Builder &b, const Step &step, ArrayRef<const Datum *> inputs,
                                onnx::FunctionProto &body);
/// The domain and name of each op that has such a definition, with its first opset.
std::map<std::pair<std::string, std::string>, int64_t> listFunctionOps();

} // namespace tensorc
