// Reads the `.pb` files that hold the inputs and outputs of ONNX test cases.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Types.h"

#include <string>
#include <vector>

namespace tensorc {

struct TensorFile {
  std::string name;
  /// The true type, as in a Signature.
  Type elementType;
  std::vector<int64_t> shape;
  /// Dense and row-major. An element of fewer than 8 bits has the low bits of a byte to itself.
  std::vector<char> bytes;
};

/// Reads a TensorProto, or fails after a diagnostic.
FailureOr<TensorFile> readTensorFile(StringRef path, MLIRContext &context);

} // namespace tensorc
