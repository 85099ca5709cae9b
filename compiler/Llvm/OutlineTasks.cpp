// Turns each `scf.forall` into a task: a function that the runtime's threads call for each index.
//
//   scf.forall (%i) in (%n) {                  store %x into %closure
//     %t = llvm.alloca %bytes x i8       =>    call @tensorc_rt_parallel_for(
//     ... %x ...                                   %call, @task, %closure, %n, %bytes)
//   }
//
// The byte arrays that the body allocates become offsets in its worker's scratch memory.

#include "compiler/Dialect/Ops.h"
#include "compiler/Llvm/Calls.h"
#include "compiler/Llvm/Passes.h"
#include "compiler/Support/Formula.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Transforms/RegionUtils.h"

namespace tensorc {
#define GEN_PASS_DEF_OUTLINETASKSPASS
#include "compiler/Llvm/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// Moves the computation of `value` out of `loop`. Fails if it may differ between iterations.
static LogicalResult hoistOutOf(scf::ForallOp loop, Value value) {
  if (!loop.getRegion().isAncestor(value.getParentRegion()))
    return success();
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() != 0 || !isMemoryEffectFree(op))
    return failure();
  for (Value operand : op->getOperands())
    if (failed(hoistOutOf(loop, operand)))
      return failure();
  op->moveBefore(loop);
  return success();
}

/// Replaces the byte arrays of `loop` with parts of `scratch`, and gives the bytes that they need.
/// Their sizes are multiples of the alignment already.
static FailureOr<Value> layOutScratch(scf::ForallOp loop, Value scratch) {
  OpBuilder b(loop);
  Formula total(b, loop.getLoc(), createInteger(b, loop.getLoc(), 0));
  WalkResult walk = loop.walk([&](LLVM::AllocaOp array) -> WalkResult {
    if (!array.getElemType().isInteger(8))
      return WalkResult::advance();
    if (failed(hoistOutOf(loop, array.getArraySize())))
      return array.emitError("the size of a task's scratch must be the same for every task");
    OpBuilder inside(array);
    array.replaceAllUsesWith(
        createElementAddress(inside, array.getLoc(), b.getI8Type(), scratch, Value(total)));
    total = total + Formula(b, loop.getLoc(), array.getArraySize());
    array.erase();
    return WalkResult::advance();
  });
  if (walk.wasInterrupted())
    return failure();
  return Value(select(total < BufferBytesOp::limit, total, -1));
}

/// Whether a task should repeat `op` instead of reading its result from the closure: it is free, or
/// LLVM does better for seeing it.
static bool isRematerialized(Operation *op) {
  if (!op)
    return false;
  if (op->hasTrait<OpTrait::ConstantLike>() ||
      isa<vector::BroadcastOp, vector::StepOp, vector::ConstantMaskOp, vector::CreateMaskOp>(op))
    return true;
  return op->getNumRegions() == 0 && isPure(op) && llvm::all_of(op->getOperands(), [](Value v) {
           return v.getDefiningOp() && v.getDefiningOp()->hasTrait<OpTrait::ConstantLike>();
         });
}

/// Makes `task` independent of the function that its body came from. Returns what it still needs.
static SetVector<Value> isolate(func::FuncOp task) {
  Region &body = task.getBody();
  OpBuilder b(task.getContext());
  while (true) {
    SetVector<Value> captures;
    body.walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (!body.isAncestor(operand.getParentRegion()))
          captures.insert(operand);
    });
    bool changed = false;
    for (Value capture : captures) {
      if (!isRematerialized(capture.getDefiningOp()))
        continue;
      b.setInsertionPointToStart(&body.front());
      Operation *copy = b.clone(*capture.getDefiningOp());
      replaceAllUsesInRegionWith(capture,
                                 copy->getResult(cast<OpResult>(capture).getResultNumber()), body);
      changed = true;
    }
    if (!changed)
      return captures;
  }
}

/// Stores `captures` in a struct at `b`, and has `task` load them from its first argument.
static Value createClosure(OpBuilder &b, func::FuncOp task, ArrayRef<Value> captures) {
  Location loc = task.getLoc();
  auto type = LLVM::LLVMStructType::getLiteral(
      b.getContext(),
      llvm::map_to_vector(captures, [](Value v) { return getMachineType(v.getType()); }));
  Value closure = createStackSlot(b, loc, type);
  auto inside = OpBuilder::atBlockBegin(&task.front());
  for (auto [index, capture] : llvm::enumerate(captures)) {
    auto getField = [&](OpBuilder &builder, Value base) {
      return LLVM::GEPOp::create(builder, loc, getPointerType(b), type, base,
                                 ArrayRef<LLVM::GEPArg>{0, static_cast<int32_t>(index)},
                                 LLVM::GEPNoWrapFlags::inbounds);
    };
    Value stored = toMachineValue(b, loc, capture);
    LLVM::StoreOp::create(b, loc, stored, getField(b, closure));
    Value loaded =
        LLVM::LoadOp::create(inside, loc, stored.getType(), getField(inside, task.getArgument(0)));
    replaceAllUsesInRegionWith(capture, castIndex(inside, loc, loaded, capture.getType()),
                               task.getBody());
  }
  return closure;
}

static LogicalResult outline(scf::ForallOp loop, SymbolTable &symbols) {
  if (loop.getRank() != 1 || !loop.isNormalized() || loop.getNumResults() != 0)
    return loop.emitError("expected a loop over one index from 0, without results");
  OpBuilder b(loop);
  Location loc = loop.getLoc();
  auto kernel = loop->getParentOfType<func::FuncOp>();
  Type pointer = getPointerType(b);
  auto task = func::FuncOp::create(loc, (kernel.getName() + "_task").str(),
                                   b.getFunctionType({pointer, b.getI64Type(), pointer}, {}));
  task.setPrivate();
  symbols.insert(task, kernel->getIterator());
  Block *body = task.addEntryBlock();

  FailureOr<Value> scratchBytes = layOutScratch(loop, task.getArgument(2));
  if (failed(scratchBytes))
    return failure();
  auto inside = OpBuilder::atBlockEnd(body);
  loop.getInductionVar(0).replaceAllUsesWith(
      castIndex(inside, loc, task.getArgument(1), b.getIndexType()));
  loop.getTerminator().erase();
  body->getOperations().splice(body->end(), loop.getBody()->getOperations());
  func::ReturnOp::create(inside, loc);

  Value closure = createClosure(b, task, isolate(task).getArrayRef());
  Value function = func::ConstantOp::create(b, loc, task.getFunctionType(), task.getName());
  Value address = UnrealizedConversionCastOp::create(b, loc, pointer, function).getResult(0);
  returnOnFailure(b, loc,
                  callRuntime(b, loc, symbols, "parallel_for", b.getI32Type(),
                              {address, closure, loop.getUpperBound(b).front(), *scratchBytes}));
  loop.erase();
  return success();
}

namespace {
struct OutlineTasksPass : tensorc::impl::OutlineTasksPassBase<OutlineTasksPass> {
  void runOnOperation() override {
    SmallVector<scf::ForallOp> loops;
    getOperation().walk([&](scf::ForallOp loop) { loops.push_back(loop); });
    SymbolTable symbols(getOperation());
    for (scf::ForallOp loop : loops)
      if (failed(outline(loop, symbols)))
        return signalPassFailure();
  }
};
} // namespace
