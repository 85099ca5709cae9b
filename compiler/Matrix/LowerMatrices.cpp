// Replaces each `tensorc.matrix` with the launch of a kernel: generated code that is vectorised
// across the batch if its matrices are small and static, and calls of runtime/matrix otherwise.

#include "compiler/Matrix/MatrixKernels.h"
#include "compiler/Matrix/Passes.h"
#include "compiler/Support/Remarks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace tensorc {
#define GEN_PASS_DEF_LOWERMATRICESPASS
#include "compiler/Matrix/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

std::optional<std::pair<Value, int64_t>> tensorc::findProblemAxis(MatrixOp op, char name) {
  for (OpOperand &operand : op->getOpOperands())
    if (size_t axis = op.getProblemAxes(operand).find(name); axis != StringRef::npos)
      return std::pair(operand.get(), op.getBatchRank(operand) + static_cast<int64_t>(axis));
  return std::nullopt;
}

static SmallVector<Value> createScalars(ImplicitLocOpBuilder &b, MatrixOp op) {
  OpOperand &output = op.getOutputsMutable()[0];
  Value count = arith::ConstantIndexOp::create(b, 1);
  for (int64_t axis = 0; axis < op.getBatchRank(output); ++axis)
    count = b.createOrFold<arith::MulIOp>(b.createOrFold<tensor::DimOp>(output.get(), axis), count);
  SmallVector<Value> scalars = {count};
  for (char name : matrixSizeNames) {
    auto axis = findProblemAxis(op, name);
    scalars.push_back(axis ? b.createOrFold<tensor::DimOp>(axis->first, axis->second)
                           : arith::ConstantIndexOp::create(b, 0));
  }
  return scalars;
}

static func::FuncOp createKernel(MatrixOp op, SymbolTable &symbols) {
  ImplicitLocOpBuilder b(op.getLoc(), op.getContext());
  SmallVector<Type> types(matrixScalarCount, b.getIndexType());
  llvm::append_range(types, llvm::map_range(op->getOperandTypes(), LaunchOp::getFlatType));
  auto kernel =
      func::FuncOp::create(op.getLoc(), ("matrix_" + stringifyRoutine(op.getRoutine())).str(),
                           b.getFunctionType(types, {}));
  kernel.setPrivate();
  symbols.insert(kernel);
  b.setInsertionPointToStart(kernel.addEntryBlock());
  b.setInsertionPoint(func::ReturnOp::create(b));
  if (canUnroll(op))
    buildUnrolledKernel(b, op, kernel);
  else
    buildLibraryKernel(b, op, kernel, symbols);
  return kernel;
}

namespace {
struct LowerMatricesPass : tensorc::impl::LowerMatricesPassBase<LowerMatricesPass> {
  void runOnOperation() override {
    SmallVector<MatrixOp> ops;
    getOperation().walk([&](MatrixOp op) { ops.push_back(op); });
    SymbolTable symbols(getOperation());
    DenseMap<std::pair<Attribute, Type>, func::FuncOp> kernels;
    for (MatrixOp op : ops) {
      ImplicitLocOpBuilder b(op.getLoc(), op);
      remarkPassed(op.getLoc(), "matrix",
                   stringifyRoutine(op.getRoutine()) +
                       (canUnroll(op) ? " is unrolled, and vectorised across the batch"
                                      : " calls the blocked routine"));
      func::FuncOp &kernel =
          kernels[{op.getRoutineAttr(), b.getFunctionType(op->getOperandTypes(), {})}];
      if (!kernel)
        kernel = createKernel(op, symbols);
      op->replaceAllUsesWith(LaunchOp::create(b, op.getResultTypes(), kernel.getName(),
                                              createScalars(b, op), op.getInputs(),
                                              op.getOutputs()));
      op.erase();
    }
  }
};
} // namespace
