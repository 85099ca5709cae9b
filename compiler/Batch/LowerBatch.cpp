// Replaces each tensorc.batch with its callee's ops, computed for all examples at once.
//
//   tensorc.batch @f(%x, %w) in_axes [0, -1]     =>    linalg.matmul ins(%x, %w)
//   func @f(%row, %w) { linalg.vecmat }
//
// A map inside a map is replaced first, so an operand that only one of them maps is never repeated
// for the other. Where an op has just one axis for examples, as a convolution does, theirs merge.

#include "compiler/Batch/Batcher.h"
#include "compiler/Batch/Passes.h"
#include "compiler/Batch/Simplify.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Support/DeadOps.h"
#include "compiler/Support/Refusal.h"
#include "compiler/Support/Signature.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/PassManager.h"

namespace tensorc {
#define GEN_PASS_DEF_LOWERBATCHPASS
#include "compiler/Batch/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

static SmallVector<BatchOp> findBatchOps(Operation *root) {
  SmallVector<BatchOp> ops;
  root->walk([&](BatchOp op) { ops.push_back(op); });
  return ops;
}

/// The number of examples, and a check for each operand that may have another.
static OpFoldResult countExamples(ImplicitLocOpBuilder &b, BatchOp op, DimAnalysis &dims,
                                  DimValues &values) {
  Shape counts;
  for (auto [input, axis] : llvm::zip_equal(op.getInputs(), op.getInAxes()))
    if (axis != BatchOp::shared)
      counts.push_back(dims.getSize(input, axis));
  const Dim *constant = llvm::find_if(counts, std::mem_fn(&Dim::isConstant));
  Dim count = constant == counts.end() ? counts[0] : *constant;
  for (const Dim &other : counts)
    if (other != count)
      CheckOp::create(b, Fault::Shape, values.get(eq(other, count)),
                      "mapped operands hold {0} and {1} examples",
                      ValueRange{values.get(count), values.get(other)});
  return values.getMixed(count);
}

static LogicalResult refuseRaggedResults(Operation *yield, const Variance &variance) {
  for (OpOperand &result : yield->getOpOperands()) {
    if (!variance.isRagged(result.get()))
      continue;
    std::string name = std::to_string(result.getOperandNumber());
    auto module = yield->getParentOfType<ModuleOp>();
    if (module->hasAttr(Signature::attributeName))
      if (FailureOr<Signature> signature = Signature::read(module);
          succeeded(signature) && signature->outputs.size() == yield->getNumOperands())
        name = "'" + signature->outputs[result.getOperandNumber()].name + "'";
    InFlightDiagnostic error = refuse(variance.findRaggedOrigin(result.get())->getLoc());
    error << "this gives output " << name << " a shape that differs by example";
    error.attachNote() << "examples can be stacked only if their results have one shape";
    return error;
  }
  return success();
}

/// `callers` are the functions that are being mapped already.
static LogicalResult lowerBatch(BatchOp op, SmallVectorImpl<Operation *> &callers) {
  auto callee = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, op.getCalleeAttr());
  if (llvm::is_contained(callers, callee.getOperation()) || !callee.getBody().hasOneBlock())
    return refuse(op.getLoc()) << "cannot map '" << op.getCallee()
                               << "': it is recursive or has more than one block";

  // The callee is put in place for one example, so that its sizes are seen to be the caller's.
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<Value> arguments;
  for (auto [input, axis, type] :
       llvm::zip_equal(op.getInputs(), op.getInAxes(), callee.getArgumentTypes()))
    arguments.push_back(
        axis == BatchOp::shared ? input : extractEntry(b, input, axis, b.getIndexAttr(0), type));
  auto example = scf::ExecuteRegionOp::create(b, callee.getResultTypes());
  IRMapping mapping;
  mapping.map(callee.getArguments(), arguments);
  callee.getBody().cloneInto(&example.getRegion(), mapping);
  Block &body = example.getRegion().front();

  callers.push_back(callee);
  for (BatchOp inner : findBatchOps(example))
    if (failed(lowerBatch(inner, callers)))
      return failure();
  callers.pop_back();
  resolveIndices(example);
  // What is dead may still be ragged, or ask for a size.
  eraseDeadOps(example);

  SmallVector<Value> seeds;
  for (auto [argument, axis] : llvm::zip_equal(arguments, op.getInAxes()))
    if (axis != BatchOp::shared)
      seeds.push_back(argument);
  DimAnalysis dims;
  DimValues values(op->getParentOfType<func::FuncOp>().front());
  Variance variance(body, seeds, dims);
  if (failed(refuseRaggedResults(body.getTerminator(), variance)))
    return failure();

  Batcher batcher(b, countExamples(b, op, dims, values), variance, dims, values);
  for (auto [argument, input, axis] : llvm::zip_equal(arguments, op.getInputs(), op.getInAxes()))
    if (axis != BatchOp::shared)
      batcher.bindStack(argument, moveAxis(b, input, axis, 0));
  batcher.emitBlock(body);
  b.setLoc(op.getLoc());
  for (auto [result, value, axis] :
       llvm::zip_equal(op.getResults(), body.getTerminator()->getOperands(), op.getOutAxes()))
    result.replaceAllUsesWith(
        convert(b, moveAxis(b, batcher.getStack(value), 0, axis), result.getType()));
  op.erase();
  example.erase();
  for (Value seed : seeds)
    seed.getDefiningOp()->erase();
  return success();
}

namespace {
struct LowerBatchPass : tensorc::impl::LowerBatchPassBase<LowerBatchPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    bool changed = false;
    for (auto function : module.getOps<func::FuncOp>()) {
      SmallVector<BatchOp> ops = findBatchOps(function);
      if (ops.empty() || !function.isPublic())
        continue;
      SmallVector<Operation *> callers = {function};
      for (BatchOp op : ops)
        if (failed(lowerBatch(op, callers)))
          return signalPassFailure();
      resolveIndices(function);
      cleanUp(function);
      changed = true;
    }
    OpPassManager dropCallees(ModuleOp::getOperationName());
    dropCallees.addPass(createSymbolDCEPass());
    if (changed && failed(runPipeline(dropCallees, module)))
      signalPassFailure();
  }
};
} // namespace

void tensorc::addBatchStage(OpPassManager &passes) { passes.addPass(createLowerBatchPass()); }
