// Reads ONNX's files: a model, and the data of its tensors wherever that is kept.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Types.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <map>
#include <memory>

namespace onnx {
class ModelProto;
class SparseTensorProto;
class TensorProto;
} // namespace onnx

namespace tensorc {

/// The true type for a `TensorProto.DataType`.
llvm::Expected<Type> decodeElementType(int64_t code, MLIRContext &context);
int32_t encodeElementType(Type type);

/// Dense and row-major, with a byte to each element of fewer than 8 bits.
struct TensorData {
  Type elementType;
  SmallVector<int64_t> shape;
  ArrayRef<char> bytes;
  /// Keeps `bytes` alive.
  std::shared_ptr<const void> owner;
};

/// A mapped file that holds tensors, or refers to other files that do.
class ModelFile {
public:
  static llvm::Expected<ModelFile> open(StringRef path);

  /// The data of the graph's initializers stays in the file, where `read` finds it.
  llvm::Error parse(onnx::ModelProto &model);
  llvm::Error parse(onnx::TensorProto &tensor);

  llvm::Expected<TensorData> read(const onnx::TensorProto &tensor, MLIRContext &context);
  llvm::Expected<TensorData> read(const onnx::SparseTensorProto &tensor, MLIRContext &context);

private:
  llvm::Error findExternalBytes(const onnx::TensorProto &tensor, size_t size, TensorData &data);

  std::string path;
  std::shared_ptr<llvm::MemoryBuffer> buffer;
  DenseMap<const onnx::TensorProto *, StringRef> rawData;
  std::map<std::string, std::shared_ptr<llvm::MemoryBuffer>> externalFiles;
};

} // namespace tensorc
