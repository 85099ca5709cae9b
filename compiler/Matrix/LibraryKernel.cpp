// Each problem is a task, which calls a routine of runtime/matrix with its worker's scratch memory.

#include "compiler/Matrix/MatrixKernels.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/Formula.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tensorc/abi.h"

using namespace tensorc;

/// The elements that an operand has for one problem.
static Formula countEntries(StringRef axes, ArrayRef<Formula> sizes) {
  Formula count = sizes.front().like(1);
  for (char name : axes)
    count = count * (name == 'k'   ? min(sizes[0], sizes[1])
                     : name == 'a' ? sizes[1] * 2
                                   : sizes[matrixSizeNames.find(name)]);
  return count;
}

/// Declares the routine, unless another op has.
static func::FuncOp getRoutine(MatrixOp op, ValueRange arguments, SymbolTable &symbols) {
  std::string name = ("tensorc_matrix_" + stringifyRoutine(op.getRoutine()) +
                      (op.getEntryType().isF32() ? "_f32" : "_f64"))
                         .str();
  auto routine = symbols.lookup<func::FuncOp>(name);
  if (!routine) {
    routine =
        func::FuncOp::create(op.getLoc(), name, FunctionType::get(op.getContext(), arguments, {}));
    routine.setPrivate();
    symbols.insert(routine);
  }
  return routine;
}

void tensorc::buildLibraryKernel(ImplicitLocOpBuilder &b, MatrixOp op, func::FuncOp kernel,
                                 SymbolTable &symbols) {
  SmallVector<Formula> fields;
  for (Value size : kernel.getArguments().slice(1, matrixSizeNames.size()))
    fields.emplace_back(b, b.getLoc(), size);
  SmallVector<Formula> entries;
  for (OpOperand &operand : op->getOpOperands())
    entries.push_back(countEntries(op.getProblemAxes(operand), fields));

  // A routine holds a few copies of each operand, and Eigen adds panels and vectors. The pages that
  // it does not reach cost nothing.
  Formula elements = (fields[0] + fields[1] + fields[2]) * 16 + 16384;
  for (Formula count : entries)
    elements = elements + count * 6;
  Formula workspaceBytes = elements * getElementBytes(op.getEntryType());
  fields.push_back(workspaceBytes);

  auto tasks =
      scf::ForallOp::create(b, OpFoldResult(kernel.getArgument(0)), ValueRange(), std::nullopt);
  b.setInsertionPointToStart(tasks.getBody());
  Formula task(b, b.getLoc(), tasks.getInductionVar(0));
  for (auto [operand, count] : llvm::zip(op->getOpOperands(), entries))
    fields.push_back(op.getBatchRank(operand) ? task * count : task.like(0));

  constexpr int64_t fieldCount = sizeof(tensorc_matrix_problem) / sizeof(int64_t);
  Value problem = memref::AllocaOp::create(b, MemRefType::get({fieldCount}, b.getI64Type()));
  for (auto [position, field] : llvm::enumerate(fields)) {
    Value word = field.to(b.getI64Type());
    memref::StoreOp::create(b, word, problem, Value(task.like(position)));
  }
  Value workspace = memref::AllocOp::create(
      b, MemRefType::get({ShapedType::kDynamic}, b.getI8Type()), ValueRange{workspaceBytes});
  SmallVector<Value> arguments = {problem, workspace};
  llvm::append_range(arguments, kernel.getArguments().drop_front(matrixScalarCount));
  arguments.resize(2 + TENSORC_MATRIX_OPERANDS, workspace);
  func::CallOp::create(b, getRoutine(op, arguments, symbols), arguments);
}
