// Reads ONNX's files: a model, and the data of its tensors wherever that is kept.
#pragma once

#include "frontends/Builder/Model/ModelFolder.h"
#include "mlir/IR/Types.h"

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
  /// In place of `bytes`. They live as long as the tensor that was read.
  std::vector<StringRef> strings;
};

/// A mapped file that holds tensors, or refers to other files that do.
class ModelFile {
public:
  static llvm::Expected<ModelFile> open(ModelFolder &folder);

  /// The data of the graph's initializers stays in the file, where `read` finds it.
  llvm::Error parse(onnx::ModelProto &model);
  llvm::Error parse(onnx::TensorProto &tensor);
  StringRef getContents() const { return buffer->getBuffer(); }

  llvm::Expected<TensorData> read(const onnx::TensorProto &tensor, MLIRContext &context);
  llvm::Expected<TensorData> read(const onnx::SparseTensorProto &tensor, MLIRContext &context);

private:
  ModelFile(ModelFolder &folder, MappedFile buffer) : folder(folder), buffer(std::move(buffer)) {}

  llvm::Error findExternalBytes(const onnx::TensorProto &tensor, size_t size, TensorData &data);

  ModelFolder &folder;
  MappedFile buffer;
  DenseMap<const onnx::TensorProto *, StringRef> rawData;
  /// What the sparse tensors that have been read take now that they are dense.
  int64_t sparseBytes = 0;
};

} // namespace tensorc
