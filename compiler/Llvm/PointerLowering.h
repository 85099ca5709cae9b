// What the lowerings of `--tensorc-lower-to-pointers` share: how a memref is held in plain values.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Transforms/DialectConversion.h"

namespace tensorc {

/// A memref becomes its base pointer, followed by what its type leaves open: its dynamic sizes and,
/// unless its layout is the identity, its dynamic offset and strides. No descriptor is ever built,
/// so what nothing reads costs nothing.
class BufferTypeConverter : public TypeConverter {
public:
  /// In a kernel a flat memref has no size, and so crosses a call as a bare pointer.
  explicit BufferTypeConverter(bool isKernel);
  bool holdsSizes(MemRefType type) const;

private:
  bool isKernel;
};

/// A lowered memref. The offset and strides count elements.
struct Buffer {
  Type elementType;
  Value base;
  OpFoldResult offset;
  /// The size of a kernel's flat memref is null.
  SmallVector<OpFoldResult> sizes;
  SmallVector<OpFoldResult> strides;
};

/// The lowering of one op.
class PointerLowering {
public:
  PointerLowering(Operation *op, ArrayRef<ValueRange> operands, ConversionPatternRewriter &rewriter,
                  const BufferTypeConverter &converter, SymbolTable &symbols)
      : b(rewriter), loc(op->getLoc()), symbols(symbols), op(op), operands(operands),
        converter(converter) {}

  /// What an operand of the op has become.
  ValueRange getParts(Value operand) const;
  Buffer getBuffer(Value operand);

  /// The address of the element at `indices`, or of the first if there are none. Unless
  /// `isInBounds`, it may lie outside the buffer, as that of a masked access may.
  Value getAddress(const Buffer &buffer, ValueRange indices = {}, bool isInBounds = true);
  /// The offset of the element at `indices`.
  OpFoldResult linearize(const Buffer &buffer, ArrayRef<OpFoldResult> indices);
  OpFoldResult multiply(OpFoldResult lhs, OpFoldResult rhs);
  Value toValue(OpFoldResult index);

  /// Replaces the op's one result, a memref.
  void replaceWith(const Buffer &buffer);
  /// As above, for a memref with the identity layout. `sizes` has an entry for every axis.
  void replaceWith(Value address, ArrayRef<OpFoldResult> sizes);

  ConversionPatternRewriter &b;
  Location loc;
  SymbolTable &symbols;

private:
  Operation *op;
  ArrayRef<ValueRange> operands;
  const BufferTypeConverter &converter;
};

/// Each fails on an op that is not of its kind.
LogicalResult lowerBufferOp(PointerLowering &lowering, Operation *op);
LogicalResult lowerRuntimeOp(PointerLowering &lowering, Operation *op);

} // namespace tensorc
