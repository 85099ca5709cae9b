// Reads the `.pb` files that hold the inputs and outputs of ONNX test cases.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Types.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace tensorc {

struct TensorFile {
  enum class Kind : uint8_t { Tensor, Sequence, Map, Optional };

  /// `Optional` is one without a value; any other reads as its value.
  Kind kind = Kind::Tensor;
  std::string name;
  /// The true type, as in a Signature.
  Type elementType;
  std::vector<int64_t> shape;
  /// Dense and row-major. An element of fewer than 8 bits has the low bits of a byte to itself.
  std::vector<char> bytes;
  std::vector<std::string> strings;
  /// The items of a sequence, or the keys and the values of a map.
  std::vector<TensorFile> items;
};

/// Reads a TensorProto, a SequenceProto, a MapProto or an OptionalProto. No file says which it
/// holds, so the caller does.
llvm::Expected<TensorFile> readTensorFile(StringRef path, TensorFile::Kind kind,
                                          MLIRContext &context);

} // namespace tensorc
