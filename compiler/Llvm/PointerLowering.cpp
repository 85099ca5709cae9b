#include "compiler/Llvm/PointerLowering.h"

#include "compiler/Llvm/Calls.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace tensorc;

/// The numbers that describe a memref of `type` after its pointer, with `kDynamic` for each one
/// that needs a value: the sizes, then the offset and strides.
static SmallVector<int64_t> getFields(MemRefType type, const BufferTypeConverter &converter) {
  if (!converter.holdsSizes(type))
    return {};
  SmallVector<int64_t> fields(type.getShape());
  if (!type.getLayout().isIdentity()) {
    auto [strides, offset] = type.getStridesAndOffset();
    fields.push_back(offset);
    fields.append(strides);
  }
  return fields;
}

BufferTypeConverter::BufferTypeConverter(bool isKernel) : isKernel(isKernel) {
  addConversion([](Type type) { return type; });
  addConversion([this](MemRefType type, SmallVectorImpl<Type> &parts) {
    Builder b(type.getContext());
    parts.push_back(getPointerType(b));
    parts.append(llvm::count(getFields(type, *this), ShapedType::kDynamic), b.getIndexType());
    return success();
  });
}

bool BufferTypeConverter::holdsSizes(MemRefType type) const {
  return !isKernel || type.getRank() != 1 || type.hasStaticShape() ||
         !type.getLayout().isIdentity();
}

ValueRange PointerLowering::getParts(Value operand) const {
  return operands[llvm::find(op->getOperands(), operand) - op->operand_begin()];
}

Buffer PointerLowering::getBuffer(Value operand) {
  auto type = cast<MemRefType>(operand.getType());
  ValueRange parts = getParts(operand);
  SmallVector<OpFoldResult> fields =
      getMixedValues(getFields(type, converter), parts.drop_front(), b);
  int64_t rank = type.getRank();
  Buffer buffer{getMachineType(type.getElementType()), parts.front(), b.getIndexAttr(0), fields};
  buffer.sizes.resize(rank);
  if (!type.getLayout().isIdentity()) {
    buffer.offset = fields[rank];
    buffer.strides.assign(fields.begin() + rank + 1, fields.end());
    return buffer;
  }
  buffer.strides.assign(rank, b.getIndexAttr(1));
  for (int64_t axis = rank - 2; axis >= 0; --axis)
    buffer.strides[axis] = multiply(buffer.strides[axis + 1], buffer.sizes[axis + 1]);
  return buffer;
}

Value PointerLowering::toValue(OpFoldResult index) {
  return getValueOrCreateConstantIndexOp(b, loc, index);
}

OpFoldResult PointerLowering::multiply(OpFoldResult lhs, OpFoldResult rhs) {
  if (isOneInteger(lhs) || isZeroInteger(rhs))
    return rhs;
  if (isOneInteger(rhs) || isZeroInteger(lhs))
    return lhs;
  Value left = toValue(lhs);
  return arith::MulIOp::create(b, loc, left, toValue(rhs)).getResult();
}

OpFoldResult PointerLowering::linearize(const Buffer &buffer, ArrayRef<OpFoldResult> indices) {
  OpFoldResult sum = buffer.offset;
  for (auto [index, stride] : llvm::zip(indices, buffer.strides)) {
    OpFoldResult term = multiply(index, stride);
    if (isZeroInteger(sum)) {
      sum = term;
    } else if (!isZeroInteger(term)) {
      Value left = toValue(sum);
      sum = arith::AddIOp::create(b, loc, left, toValue(term)).getResult();
    }
  }
  return sum;
}

Value PointerLowering::getAddress(const Buffer &buffer, ValueRange indices, bool isInBounds) {
  OpFoldResult offset = linearize(buffer, SmallVector<OpFoldResult>(indices));
  if (isZeroInteger(offset))
    return buffer.base;
  return LLVM::GEPOp::create(b, loc, getPointerType(b), buffer.elementType, buffer.base,
                             toMachineValue(b, loc, toValue(offset)),
                             isInBounds ? LLVM::GEPNoWrapFlags::inbounds
                                        : LLVM::GEPNoWrapFlags::none);
}

void PointerLowering::replaceWith(const Buffer &buffer) {
  auto type = cast<MemRefType>(op->getResult(0).getType());
  SmallVector<Value> parts = {
      type.getLayout().isIdentity() ? getAddress(buffer, {}, /*isInBounds=*/false) : buffer.base};
  SmallVector<OpFoldResult> values = buffer.sizes;
  values.push_back(buffer.offset);
  values.append(buffer.strides);
  for (auto [field, value] : llvm::zip(getFields(type, converter), values))
    if (ShapedType::isDynamic(field))
      parts.push_back(toValue(value ? value : b.getIndexAttr(0)));
  b.replaceOpWithMultiple(op, {parts});
}

void PointerLowering::replaceWith(Value address, ArrayRef<OpFoldResult> sizes) {
  replaceWith(
      Buffer{.base = address, .offset = b.getIndexAttr(0), .sizes = llvm::to_vector(sizes)});
}
