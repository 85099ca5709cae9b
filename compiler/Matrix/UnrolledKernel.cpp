// A group of problems is copied to the stack so that each entry's lanes lie together, solved as
// vectors, and copied back. Past the end of the batch, lanes repeat the last problem.

#include "compiler/Matrix/MatrixKernels.h"
#include "compiler/Matrix/Unrolled.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace tensorc;

/// Unrolled code grows with the cube of the size, and so does LLVM's time.
static constexpr int64_t maxUnrolledSize = 8;
static constexpr int64_t maxLanes = 8;
/// A task then takes a few microseconds at least.
static constexpr int64_t problemsPerTask = 256;

static ArrayRef<int64_t> getProblemShape(MatrixOp op, OpOperand &operand) {
  return cast<ShapedType>(operand.get().getType()).getShape().drop_front(op.getBatchRank(operand));
}

bool tensorc::canUnroll(MatrixOp op) {
  return op.getRoutine() != Routine::Factorize && op.getRoutine() != Routine::FactorizedSolve &&
         llvm::all_of(op->getOpOperands(), [&](OpOperand &operand) {
           return llvm::all_of(getProblemShape(op, operand),
                               [](int64_t size) { return size >= 1 && size <= maxUnrolledSize; });
         });
}

static int64_t chooseLanes(MatrixOp op) {
  OpOperand &output = op.getOutputsMutable()[0];
  ArrayRef<int64_t> batch =
      cast<ShapedType>(output.get().getType()).getShape().take_front(op.getBatchRank(output));
  if (!ShapedType::isStaticShape(batch))
    return maxLanes;
  return std::clamp<int64_t>(llvm::PowerOf2Ceil(ShapedType::getNumElements(batch)), 1, maxLanes);
}

namespace {
class GroupEmitter {
public:
  /// The group holds the problems from `first` on, of which `count` exist.
  GroupEmitter(ImplicitLocOpBuilder &b, MatrixOp op, func::FuncOp kernel, int64_t lanes,
               Formula first, Formula count)
      : b(b), op(op), kernel(kernel), lanes(lanes), first(first), count(count) {}

  void emit() {
    UnrolledMatrices inputs;
    for (OpOperand &input : op.getInputsMutable())
      inputs.push_back(load(input));
    auto getSize = [&](char name) -> int64_t {
      auto axis = findProblemAxis(op, name);
      return axis ? cast<ShapedType>(axis->first.getType()).getDimSize(axis->second) : 0;
    };
    UnrolledMatrices outputs = unrollRoutine(op.getRoutine(), inputs, getSize('r'), getSize('s'));
    for (auto [output, result] : llvm::zip_equal(op.getOutputsMutable(), outputs))
      store(output, result);
  }

private:
  Value getBuffer(OpOperand &operand) {
    return kernel.getArgument(matrixScalarCount + operand.getOperandNumber());
  }

  Value createStage(OpOperand &operand, int64_t entries) {
    Type element = cast<MemRefType>(getBuffer(operand).getType()).getElementType();
    return memref::AllocaOp::create(b, MemRefType::get({entries, lanes}, element));
  }

  void forEachLane(Formula end, function_ref<void(Formula)> body) {
    OpBuilder::InsertionGuard guard(b);
    Value zero = first.like(0);
    auto loop = scf::ForOp::create(b, zero, Value(end), Value(first.like(1)));
    b.setInsertionPointToStart(loop.getBody());
    body({b, b.getLoc(), loop.getInductionVar()});
  }

  UnrolledMatrix load(OpOperand &input) {
    ArrayRef<int64_t> shape = getProblemShape(op, input);
    int64_t entries = ShapedType::getNumElements(shape);
    Value stage = createStage(input, entries);
    forEachLane(first.like(lanes), [&](Formula lane) {
      Formula start =
          op.getBatchRank(input) ? (first + min(lane, count - 1)) * entries : first.like(0);
      for (int64_t i = 0; i < entries; ++i) {
        Value entry = memref::LoadOp::create(b, getBuffer(input), Value(start + i));
        memref::StoreOp::create(b, entry, stage, ValueRange{first.like(i), lane});
      }
    });
    UnrolledMatrix matrix(shape.front(), entries / shape.front(), first);
    auto type = VectorType::get({lanes}, cast<MemRefType>(stage.getType()).getElementType());
    for (auto [i, entry] : llvm::enumerate(matrix.entries))
      entry = {b, b.getLoc(),
               vector::LoadOp::create(b, type, stage, ValueRange{first.like(i), first.like(0)})};
    return matrix;
  }

  void store(OpOperand &output, const UnrolledMatrix &matrix) {
    int64_t entries = std::ssize(matrix.entries);
    Value stage = createStage(output, entries);
    for (auto [i, entry] : llvm::enumerate(matrix.entries))
      vector::StoreOp::create(b, Value(entry), stage, ValueRange{first.like(i), first.like(0)});
    forEachLane(count, [&](Formula lane) {
      Formula start = (first + lane) * entries;
      for (int64_t i = 0; i < entries; ++i) {
        Value entry = memref::LoadOp::create(b, stage, ValueRange{first.like(i), lane});
        memref::StoreOp::create(b, entry, getBuffer(output), Value(start + i));
      }
    });
  }

  ImplicitLocOpBuilder &b;
  MatrixOp op;
  func::FuncOp kernel;
  int64_t lanes;
  Formula first;
  Formula count;
};
} // namespace

void tensorc::buildUnrolledKernel(ImplicitLocOpBuilder &b, MatrixOp op, func::FuncOp kernel) {
  int64_t lanes = chooseLanes(op);
  Formula total(b, b.getLoc(), kernel.getArgument(0));
  OpFoldResult taskCount = Value((total + (problemsPerTask - 1)) / problemsPerTask);
  auto tasks = scf::ForallOp::create(b, taskCount, ValueRange(), std::nullopt);
  b.setInsertionPointToStart(tasks.getBody());
  Formula begin = Formula(b, b.getLoc(), tasks.getInductionVar(0)) * problemsPerTask;
  Formula end = min(begin + problemsPerTask, total);
  auto groups = scf::ForOp::create(b, Value(begin), Value(end), Value(total.like(lanes)));
  b.setInsertionPointToStart(groups.getBody());
  Formula first(b, b.getLoc(), groups.getInductionVar());
  GroupEmitter(b, op, kernel, lanes, first, min(end - first, lanes)).emit();
}
