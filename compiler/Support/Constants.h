// Constant tensors as plain bytes: dense, row-major, with a byte for each `i1`.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"

#include <memory>

namespace tensorc {

/// The bytes that one element takes in memory.
int64_t getElementBytes(Type elementType);

/// The elements of a constant. They may be unaligned.
class ConstantData {
public:
  /// Fails for a resource whose data was elided.
  static FailureOr<ConstantData> get(ElementsAttr attribute);
  ArrayRef<char> getBytes() const { return bytes; }

private:
  ArrayRef<char> bytes;
  std::shared_ptr<char[]> expanded;
};

/// The attribute of the constant tensor that `value` is, or null.
ElementsAttr getConstantTensor(Value value);

/// Makes a constant whose bytes `fill` writes. Small ones are inline; large ones are resource
/// blobs.
TypedAttr createConstant(RankedTensorType type, StringRef name,
                         function_ref<void(MutableArrayRef<char>)> fill);

/// Makes a constant of `bytes`. A large one is not copied, and holds `owner` instead.
TypedAttr createConstant(RankedTensorType type, StringRef name, ArrayRef<char> bytes,
                         std::shared_ptr<const void> owner);

} // namespace tensorc
