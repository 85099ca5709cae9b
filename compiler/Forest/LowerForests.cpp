// Replaces each `tensorc.forest` with tables and the launch of a kernel, whose code does not grow
// with the trees. Each task takes a block of rows through all the trees, by a sweep if the trees
// suit one and the block has enough rows to repay it, and by a walk otherwise.

#include "compiler/Forest/Passes.h"
#include "compiler/Forest/TreeSweep.h"
#include "compiler/Forest/TreeWalk.h"
#include "compiler/Support/Blame.h"
#include "compiler/Support/Remarks.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace tensorc {
#define GEN_PASS_DEF_LOWERFORESTSPASS
#include "compiler/Forest/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// Less work than this does not repay waking a thread.
static constexpr double leastTaskCycles = 30'000;

/// The fewest rows for which a sweep beats a walk, if a block has as many.
static std::optional<int64_t> findBreakEven(const TreeSweep &sweep, const TreeWalk &walk) {
  double saving = walk.getCyclesPerRow() - sweep.getCyclesPerRow();
  if (saving * static_cast<double>(sweep.getBlockRows()) <= sweep.getCyclesPerBlock())
    return std::nullopt;
  return std::lround(std::ceil(sweep.getCyclesPerBlock() / saving));
}

/// Shares the rows evenly among the threads, in tasks of at most `mostRows`.
static Index chooseWalkRows(ForestKernel &kernel, const TreeWalk &walk, int64_t mostRows) {
  Index threads(kernel.b, ThreadCountOp::create(kernel.b).getResult());
  Index rows = max(kernel.rowCount, 1);
  Index tasks = roundUp(ceilDiv(rows, mostRows), threads);
  int64_t leastRows = std::lround(leastTaskCycles / (walk.getCyclesPerRow() + 1));
  return min(roundUp(max(ceilDiv(rows, tasks), leastRows), TreeWalk::lanes), mostRows);
}

static void emitTasks(ForestKernel &kernel, const Index &taskRows,
                      function_ref<void(const TaskRows &)> body) {
  ImplicitLocOpBuilder &b = kernel.b;
  auto tasks = scf::ForallOp::create(b, ceilDiv(kernel.rowCount, taskRows).toMixed(b), ValueRange(),
                                     std::nullopt);
  b.setInsertionPointToStart(tasks.getBody());
  Index first = Index(b, tasks.getInductionVar(0)) * taskRows;
  body({first, min(kernel.rowCount - first, taskRows)});
}

static void emitKernel(ForestKernel &kernel) {
  Location loc = kernel.op.getLoc();
  TreeWalk walk(kernel);
  FailureOr<TreeSweep> sweep = TreeSweep::plan(kernel);
  std::optional<int64_t> breakEven = succeeded(sweep) ? findBreakEven(*sweep, walk) : std::nullopt;
  if (!breakEven || kernel.rowCount.estimate(INT64_MAX) < *breakEven) {
    remarkPassed(loc, "forest", "walks its trees");
    int64_t mostRows = walk.getBlockRows();
    return emitTasks(kernel, chooseWalkRows(kernel, walk, mostRows),
                     [&](const TaskRows &rows) { walk.emit(rows, mostRows); });
  }
  remarkPassed(loc, "forest",
               "sweeps its trees for " + Twine(*breakEven) + " rows or more, and walks for fewer");
  Index taskRows = selectIfLess(kernel.b, kernel.rowCount, *breakEven,
                                chooseWalkRows(kernel, walk, *breakEven), sweep->getBlockRows());
  emitTasks(kernel, taskRows, [&](const TaskRows &rows) {
    emitIfLess(
        kernel.b, rows.count, *breakEven, [&] { walk.emit(rows, *breakEven); },
        [&] { sweep->emit(rows); });
  });
}

namespace {
struct LowerForestsPass : tensorc::impl::LowerForestsPassBase<LowerForestsPass> {
  void runOnOperation() override {
    SmallVector<ForestOp> ops;
    getOperation().walk([&](ForestOp op) { ops.push_back(op); });
    SymbolTable symbols(getOperation());
    for (ForestOp op : ops) {
      Blame blame(op.getLoc());
      ForestKernel kernel(op);
      emitKernel(kernel);
      kernel.replaceOp(symbols);
    }
  }
};
} // namespace
