// Code that kernels call instead of having a copy each, which keeps compilation quick.
#pragma once

#include "compiler/Support/Index.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

namespace tensorc {

/// A call that is being described. It refers to the description of the code, which it rewrites in
/// terms of the function's arguments.
struct SharedCall {
  /// Makes `index` an argument. The function knows only that it is a multiple of `factor`.
  void pass(Index &index, int64_t factor = 1);
  /// Likewise, unless it is a constant of at most `limit`, for which the function is specialised.
  void passIfLarge(Index &index, int64_t limit, int64_t factor = 1);
  void pass(Value &value);
  /// Specialises the function for `body`, and passes what that takes from outside.
  void include(Block &body);

  std::string name;
  /// Two calls with the same name and key share their function.
  std::vector<uintptr_t> key;

private:
  friend class SharedFunctions;
  SmallVector<std::pair<Index *, int64_t>> indices;
  SetVector<Value> values;
  SmallVector<Value *> places;
};

class SharedFunctions {
public:
  explicit SharedFunctions(ModuleOp module) : symbols(module) {}

  /// `emitBody` runs only if the function is new.
  void call(ImplicitLocOpBuilder &b, const SharedCall &call, function_ref<void()> emitBody);
  /// The value that the first caller passed for this argument, or `value` if it is none of ours.
  Value getOrigin(Value value) const { return origins.lookup_or(value, value); }

private:
  SymbolTable symbols;
  std::map<std::pair<std::string, std::vector<uintptr_t>>, func::FuncOp> functions;
  DenseMap<Value, Value> origins;
};

} // namespace tensorc
