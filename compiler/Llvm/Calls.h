// The pieces of C's calling convention that generated code needs: pointers, stack arrays, and calls
// of the runtime (runtime/include/tensorc/abi.h).
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace tensorc {

inline Type getPointerType(Builder &b) { return LLVM::LLVMPointerType::get(b.getContext()); }

Value createInteger(OpBuilder &b, Location loc, int64_t value, unsigned bits = 64);

/// The type that holds `type` in memory and in calls: `i64` for `index`, also in a vector.
Type getMachineType(Type type);

/// Converts between a type and its machine type, in either direction.
Value castIndex(OpBuilder &b, Location loc, Value value, Type type);
Value toMachineValue(OpBuilder &b, Location loc, Value value);

/// The address of `array[index]`.
Value createElementAddress(OpBuilder &b, Location loc, Type element, Value array,
                           LLVM::GEPArg index);

/// Stack memory that lasts until the function returns, and is the same each time it is reached.
Value createStackSlot(OpBuilder &b, Location loc, Type type, unsigned alignment = 0);

/// A stack array of `values`, which are pointers, indices or `i64`. Null if there are none.
Value createStackArray(OpBuilder &b, Location loc, ValueRange values);

/// The `tensorc_call *` of the function that `b` is in: its first argument.
Value getCallHandle(OpBuilder &b);

/// Calls `tensorc_rt_<name>` with the handle and `arguments`. `result` may be null.
Value callRuntime(OpBuilder &b, Location loc, SymbolTable &symbols, StringRef name, Type result,
                  ValueRange arguments);

/// Ends the run if `result` is a null pointer or a status other than 0.
void returnOnFailure(OpBuilder &b, Location loc, Value result);

} // namespace tensorc
