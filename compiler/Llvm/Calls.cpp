#include "compiler/Llvm/Calls.h"

#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace tensorc;

Value tensorc::createInteger(OpBuilder &b, Location loc, int64_t value, unsigned bits) {
  return arith::ConstantIntOp::create(b, loc, value, bits);
}

Type tensorc::getMachineType(Type type) {
  if (!getElementTypeOrSelf(type).isIndex())
    return type;
  Type word = IntegerType::get(type.getContext(), 64);
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(word) : word;
}

Value tensorc::castIndex(OpBuilder &b, Location loc, Value value, Type type) {
  return value.getType() == type ? value : arith::IndexCastOp::create(b, loc, type, value);
}

Value tensorc::toMachineValue(OpBuilder &b, Location loc, Value value) {
  return castIndex(b, loc, value, getMachineType(value.getType()));
}

Value tensorc::createElementAddress(OpBuilder &b, Location loc, Type element, Value array,
                                    LLVM::GEPArg index) {
  return LLVM::GEPOp::create(b, loc, getPointerType(b), element, array, ArrayRef(index),
                             LLVM::GEPNoWrapFlags::inbounds);
}

Value tensorc::createStackSlot(OpBuilder &b, Location loc, Type type, unsigned alignment) {
  return LLVM::AllocaOp::create(b, loc, getPointerType(b), type, createInteger(b, loc, 1),
                                alignment);
}

Value tensorc::createStackArray(OpBuilder &b, Location loc, ValueRange values) {
  if (values.empty())
    return LLVM::ZeroOp::create(b, loc, getPointerType(b));
  Type element = getMachineType(values.front().getType());
  Value array = createStackSlot(b, loc, LLVM::LLVMArrayType::get(element, values.size()));
  for (auto [index, value] : llvm::enumerate(values)) {
    Value address = createElementAddress(b, loc, element, array, static_cast<int32_t>(index));
    LLVM::StoreOp::create(b, loc, toMachineValue(b, loc, value), address);
  }
  return array;
}

Value tensorc::getCallHandle(OpBuilder &b) {
  return b.getBlock()->getParent()->getParentOfType<func::FuncOp>().getArgument(0);
}

Value tensorc::callRuntime(OpBuilder &b, Location loc, SymbolTable &symbols, StringRef name,
                           Type result, ValueRange arguments) {
  SmallVector<Value> operands = {getCallHandle(b)};
  for (Value argument : arguments)
    operands.push_back(toMachineValue(b, loc, argument));
  std::string symbol = ("tensorc_rt_" + name).str();
  auto callee = symbols.lookup<func::FuncOp>(symbol);
  if (!callee) {
    callee = func::FuncOp::create(b.getUnknownLoc(), symbol,
                                  b.getFunctionType(ValueRange(operands).getTypes(),
                                                    result ? TypeRange(result) : TypeRange()));
    callee.setPrivate();
    symbols.insert(callee);
  }
  auto call = func::CallOp::create(b, loc, callee, operands);
  return result ? call.getResult(0) : Value();
}

void tensorc::returnOnFailure(OpBuilder &b, Location loc, Value result) {
  auto test = result.getType().isInteger() ? LLVM::ICmpPredicate::eq : LLVM::ICmpPredicate::ne;
  Value zero = LLVM::ZeroOp::create(b, loc, result.getType());
  ReturnUnlessOp::create(b, loc, LLVM::ICmpOp::create(b, loc, test, result, zero));
}
