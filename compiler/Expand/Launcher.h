// Builds a kernel on flat buffers, together with its one launch.
#pragma once

#include "compiler/Support/Index.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tensorc {

class Launcher {
public:
  /// `caller` stands before `op`, and `b` in the new kernel.
  Launcher(Operation *op, StringRef name, SymbolTable &symbols);

  /// These give what the kernel has for a value of the caller. Inputs come before outputs.
  Value addScalar(Value scalar);
  Index addSize(Value size) { return Index(b, addScalar(size)); }
  Indices addSizes(Value tensor);
  Value addInput(Value tensor);
  Value addOutput(Value tensor);

  /// Moves `b` into a parallel loop, and gives the number of the task.
  Index enterTasks(const Index &count);
  /// In a task, calls a routine of runtime/order. Its first argument is scratch for `items`.
  void callRoutine(const Twine &name, const Index &items, ValueRange arguments);

  /// Returns the output. With `updates`, the kernel starts from what that held.
  Value launch(bool updates = false);

  ImplicitLocOpBuilder caller, b;

private:
  Value addBuffer(Value tensor);

  SymbolTable &symbols;
  func::FuncOp kernel;
  Block *task = nullptr;
  Values scalars, inputs;
  Value output;
};

} // namespace tensorc
