// Lowers views of buffers to index arithmetic, and accesses to loads and stores that assume only
// the alignment of an element.

#include "compiler/Llvm/Calls.h"
#include "compiler/Llvm/PointerLowering.h"
#include "compiler/Support/Constants.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace tensorc;

static unsigned getAlignment(const Buffer &buffer) {
  return getElementBytes(getElementTypeOrSelf(buffer.elementType));
}

/// The product of `sizes`, or null if one of them is.
static OpFoldResult multiplyAll(PointerLowering &l, ArrayRef<OpFoldResult> sizes) {
  OpFoldResult product = l.b.getIndexAttr(1);
  for (OpFoldResult size : sizes)
    product = product && size ? l.multiply(product, size) : OpFoldResult();
  return product;
}

static bool isDense(Value buffer) {
  return cast<MemRefType>(buffer.getType()).getLayout().isIdentity();
}

static LogicalResult lower(PointerLowering &l, memref::GetGlobalOp op) {
  l.replaceWith(LLVM::AddressOfOp::create(l.b, l.loc, getPointerType(l.b), op.getName()),
                getAsIndexOpFoldResult(op.getContext(), op.getType().getShape()));
  return success();
}

static LogicalResult lower(PointerLowering &l, memref::ViewOp op) {
  l.replaceWith(l.getAddress(l.getBuffer(op.getSource()), op.getByteShift()),
                getMixedValues(op.getType().getShape(), op.getSizes(), l.b));
  return success();
}

static LogicalResult lower(PointerLowering &l, memref::CastOp op) {
  l.replaceWith(l.getBuffer(op.getSource()));
  return success();
}

static LogicalResult lower(PointerLowering &l, memref::ReinterpretCastOp op) {
  l.replaceWith({getMachineType(op.getType().getElementType()), l.getParts(op.getSource()).front(),
                 op.getMixedOffsets().front(), op.getMixedSizes(), op.getMixedStrides()});
  return success();
}

static LogicalResult lower(PointerLowering &l, memref::SubViewOp op) {
  Buffer source = l.getBuffer(op.getSource());
  Buffer view{source.elementType, source.base, l.linearize(source, op.getMixedOffsets())};
  llvm::SmallBitVector dropped = op.getDroppedDims();
  for (auto [axis, size, step] : llvm::enumerate(op.getMixedSizes(), op.getMixedStrides())) {
    if (dropped[axis])
      continue;
    view.sizes.push_back(size);
    view.strides.push_back(l.multiply(source.strides[axis], step));
  }
  l.replaceWith(view);
  return success();
}

static LogicalResult lower(PointerLowering &l, memref::ExpandShapeOp op) {
  if (!isDense(op.getSrc()))
    return failure();
  l.replaceWith(l.getParts(op.getSrc()).front(), op.getMixedOutputShape());
  return success();
}

static LogicalResult lower(PointerLowering &l, memref::CollapseShapeOp op) {
  if (!isDense(op.getSrc()))
    return failure();
  Buffer source = l.getBuffer(op.getSrc());
  SmallVector<OpFoldResult> sizes;
  for (const ReassociationIndices &group : op.getReassociationIndices())
    sizes.push_back(multiplyAll(l, ArrayRef(source.sizes).slice(group.front(), group.size())));
  l.replaceWith(source.base, sizes);
  return success();
}

static LogicalResult lower(PointerLowering &l, memref::DimOp op) {
  std::optional<int64_t> axis = op.getConstantIndex();
  OpFoldResult size = axis ? l.getBuffer(op.getSource()).sizes[*axis] : OpFoldResult();
  if (!size)
    return failure();
  l.b.replaceOp(op, l.toValue(size));
  return success();
}

static LogicalResult lower(PointerLowering &l, memref::ExtractAlignedPointerAsIndexOp op) {
  Value address =
      LLVM::PtrToIntOp::create(l.b, l.loc, l.b.getI64Type(), l.getBuffer(op.getSource()).base);
  l.b.replaceOpWithNewOp<arith::IndexCastOp>(op, op.getType(), address);
  return success();
}

static LogicalResult lower(PointerLowering &l, arith::SelectOp op) {
  SmallVector<Value> parts;
  for (auto [ifTrue, ifFalse] :
       llvm::zip(l.getParts(op.getTrueValue()), l.getParts(op.getFalseValue())))
    parts.push_back(arith::SelectOp::create(l.b, l.loc, op.getCondition(), ifTrue, ifFalse));
  l.b.replaceOpWithMultiple(op, {parts});
  return success();
}

/// The entry point's arguments are casts of their parts.
static LogicalResult lower(PointerLowering &l, UnrealizedConversionCastOp op) {
  l.b.replaceOpWithMultiple(op, {llvm::to_vector(op.getInputs())});
  return success();
}

static LogicalResult lower(PointerLowering &l, memref::CopyOp op) {
  Buffer source = l.getBuffer(op.getSource());
  OpFoldResult count = multiplyAll(l, source.sizes);
  if (!count || !isDense(op.getSource()) || !isDense(op.getTarget()))
    return failure();
  Value bytes = l.toValue(l.multiply(count, l.b.getIndexAttr(getElementBytes(source.elementType))));
  l.b.replaceOpWithNewOp<LLVM::MemcpyOp>(op, l.getParts(op.getTarget()).front(), source.base,
                                         toMachineValue(l.b, l.loc, bytes), /*isVolatile=*/false);
  return success();
}

/// An `i1` is a byte in memory, of which any value but 0 is true.
static LogicalResult lowerLoad(PointerLowering &l, Operation *op, Value memref,
                               ValueRange indices) {
  Buffer buffer = l.getBuffer(memref);
  Type type = op->getResult(0).getType();
  bool isBool = type.isInteger(1);
  Value value = LLVM::LoadOp::create(l.b, l.loc, isBool ? l.b.getI8Type() : getMachineType(type),
                                     l.getAddress(buffer, indices), getAlignment(buffer));
  if (isBool)
    value = arith::CmpIOp::create(l.b, l.loc, arith::CmpIPredicate::ne, value,
                                  createInteger(l.b, l.loc, 0, 8));
  l.b.replaceOp(op, castIndex(l.b, l.loc, value, type));
  return success();
}

static LogicalResult lowerStore(PointerLowering &l, Operation *op, Value value, Value memref,
                                ValueRange indices) {
  Buffer buffer = l.getBuffer(memref);
  if (value.getType().isInteger(1))
    value = arith::ExtUIOp::create(l.b, l.loc, l.b.getI8Type(), value);
  value = toMachineValue(l.b, l.loc, value);
  l.b.replaceOpWithNewOp<LLVM::StoreOp>(op, value, l.getAddress(buffer, indices),
                                        getAlignment(buffer));
  return success();
}

static LogicalResult lower(PointerLowering &l, memref::LoadOp op) {
  return lowerLoad(l, op, op.getMemRef(), op.getIndices());
}

static LogicalResult lower(PointerLowering &l, vector::LoadOp op) {
  return lowerLoad(l, op, op.getBase(), op.getIndices());
}

static LogicalResult lower(PointerLowering &l, memref::StoreOp op) {
  return lowerStore(l, op, op.getValueToStore(), op.getMemRef(), op.getIndices());
}

static LogicalResult lower(PointerLowering &l, vector::StoreOp op) {
  return lowerStore(l, op, op.getValueToStore(), op.getBase(), op.getIndices());
}

static LogicalResult lower(PointerLowering &l, vector::MaskedLoadOp op) {
  Buffer buffer = l.getBuffer(op.getBase());
  Value address = l.getAddress(buffer, op.getIndices(), /*isInBounds=*/false);
  l.b.replaceOpWithNewOp<LLVM::MaskedLoadOp>(op, op.getType(), address, op.getMask(),
                                             op.getPassThru(), getAlignment(buffer));
  return success();
}

static LogicalResult lower(PointerLowering &l, vector::MaskedStoreOp op) {
  Buffer buffer = l.getBuffer(op.getBase());
  Value address = l.getAddress(buffer, op.getIndices(), /*isInBounds=*/false);
  l.b.replaceOpWithNewOp<LLVM::MaskedStoreOp>(op, op.getValueToStore(), address, op.getMask(),
                                              getAlignment(buffer));
  return success();
}

static LogicalResult lower(PointerLowering &l, vector::GatherOp op) {
  Buffer buffer = l.getBuffer(op.getBase());
  Value start = l.getAddress(buffer, op.getOffsets(), /*isInBounds=*/false);
  Type pointers = VectorType::get(op.getVectorType().getShape(), getPointerType(l.b));
  Value addresses = LLVM::GEPOp::create(l.b, l.loc, pointers, buffer.elementType, start,
                                        toMachineValue(l.b, l.loc, op.getIndices()));
  l.b.replaceOpWithNewOp<LLVM::masked_gather>(op, op.getType(), addresses, op.getMask(),
                                              op.getPassThru(), getAlignment(buffer));
  return success();
}

static LogicalResult lower(PointerLowering &l, memref::PrefetchOp op) {
  Value address = l.getAddress(l.getBuffer(op.getMemref()), op.getIndices(), /*isInBounds=*/false);
  l.b.replaceOpWithNewOp<LLVM::Prefetch>(op, address, op.getIsWrite(), op.getLocalityHint(),
                                         op.getIsDataCache());
  return success();
}

LogicalResult tensorc::lowerBufferOp(PointerLowering &lowering, Operation *op) {
  return llvm::TypeSwitch<Operation *, LogicalResult>(op)
      .Case<arith::SelectOp, memref::CastOp, memref::CollapseShapeOp, memref::CopyOp, memref::DimOp,
            memref::ExpandShapeOp, memref::ExtractAlignedPointerAsIndexOp, memref::GetGlobalOp,
            memref::LoadOp, memref::PrefetchOp, memref::ReinterpretCastOp, memref::StoreOp,
            memref::SubViewOp, memref::ViewOp, vector::GatherOp, vector::LoadOp,
            vector::MaskedLoadOp, vector::MaskedStoreOp, vector::StoreOp,
            UnrealizedConversionCastOp>([&](auto known) { return lower(lowering, known); })
      .Default(failure());
}
