#include "compiler/Expand/Launcher.h"

#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "runtime/order/Workspace.h"

using namespace tensorc;

Launcher::Launcher(Operation *op, StringRef name, SymbolTable &symbols)
    : caller(op->getLoc(), op), b(op->getLoc(), op->getContext()), symbols(symbols),
      kernel(func::FuncOp::create(op->getLoc(), name, b.getFunctionType({}, {}))) {
  kernel.setPrivate();
  symbols.insert(kernel);
  b.setInsertionPointToStart(kernel.addEntryBlock());
  b.setInsertionPoint(func::ReturnOp::create(b));
}

Value Launcher::addScalar(Value scalar) {
  if (auto constant = scalar.getDefiningOp<arith::ConstantOp>())
    return b.clone(*constant)->getResult(0);
  scalars.push_back(scalar);
  return kernel.front().insertArgument(scalars.size() - 1, scalar.getType(), b.getLoc());
}

Indices Launcher::addSizes(Value tensor) {
  Indices sizes;
  for (int64_t axis : llvm::seq(cast<ShapedType>(tensor.getType()).getRank()))
    sizes.push_back(addSize(caller.createOrFold<tensor::DimOp>(tensor, axis)));
  return sizes;
}

Value Launcher::addBuffer(Value tensor) {
  return kernel.front().addArgument(LaunchOp::getFlatType(tensor.getType()), b.getLoc());
}

Value Launcher::addInput(Value tensor) { return addBuffer(inputs.emplace_back(tensor)); }

Value Launcher::addOutput(Value tensor) { return addBuffer(output = tensor); }

Index Launcher::enterTasks(const Index &count) {
  auto tasks = scf::ForallOp::create(b, count.toMixed(b), ValueRange(), std::nullopt);
  task = tasks.getBody();
  b.setInsertionPointToStart(task);
  return Index(b, tasks.getInductionVar(0));
}

void Launcher::callRoutine(const Twine &name, const Index &items, ValueRange arguments) {
  Values operands(arguments);
  {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(task);
    Value bytes = (items * order::bytesPerItem + order::fixedBytes).toValue(b);
    operands.insert(operands.begin(),
                    memref::AllocOp::create(b, LaunchOp::getFlatType(b.getI8Type()), bytes));
  }
  std::string symbol = ("tensorc_order_" + name).str();
  auto routine = symbols.lookup<func::FuncOp>(symbol);
  if (!routine) {
    routine = func::FuncOp::create(b.getLoc(), symbol, b.getFunctionType(ValueRange(operands), {}));
    routine.setPrivate();
    symbols.insert(routine);
  }
  func::CallOp::create(b, routine, operands);
}

Value Launcher::launch(bool updates) {
  kernel.setType(b.getFunctionType(kernel.front().getArgumentTypes(), {}));
  auto op = LaunchOp::create(caller, output.getType(), kernel.getName(), scalars, inputs, output);
  if (updates)
    op.setKeeps({0});
  return op.getResult(0);
}
