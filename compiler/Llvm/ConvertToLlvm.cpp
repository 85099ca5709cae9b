// Converts functions on pointers to the LLVM dialect, mostly with upstream's patterns. Control flow
// goes first: once it is a graph of blocks, `tensorc.return_unless` is a branch like any other.

#include "compiler/Dialect/Ops.h"
#include "compiler/Llvm/Calls.h"
#include "compiler/Llvm/Passes.h"
#include "compiler/Support/Formula.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"

namespace tensorc {
#define GEN_PASS_DEF_CONVERTTOLLVMPASS
#include "compiler/Llvm/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// Stack slots belong in the entry block: anywhere else they would pile up in a loop.
static void hoistStackSlots(func::FuncOp function) {
  SmallVector<LLVM::AllocaOp> slots;
  function.walk([&](LLVM::AllocaOp slot) { slots.push_back(slot); });
  if (slots.empty())
    return;
  auto b = OpBuilder::atBlockBegin(&function.front());
  Value one = createInteger(b, function.getLoc(), 1);
  for (LLVM::AllocaOp slot : llvm::reverse(slots)) {
    slot.getArraySizeMutable().set(one);
    slot->moveAfter(one.getDefiningOp());
  }
}

/// Compares 32-bit lanes, which take half the registers that indices would.
static LogicalResult lowerCreateMask(vector::CreateMaskOp op, PatternRewriter &b) {
  auto type = op.getVectorType().clone(b.getI32Type());
  if (type.getRank() != 1)
    return failure();
  Location loc = op.getLoc();
  auto lanes = static_cast<int32_t>(type.getNumElements());
  Formula count = clamp(Formula(b, loc, op.getOperand(0)), 0, lanes).to(b.getI32Type());
  Value steps =
      arith::ConstantOp::create(b, loc, b.getI32VectorAttr(llvm::to_vector(llvm::seq(lanes))));
  b.replaceOpWithNewOp<arith::CmpIOp>(op, arith::CmpIPredicate::slt, steps,
                                      vector::BroadcastOp::create(b, loc, type, count));
  return success();
}

/// Lowering a branch or a loop moves the rest of its block, so a long one would take quadratic
/// time.
static void splitLongBody(func::FuncOp function) {
  constexpr int64_t blockOps = 256;
  if (function.isExternal())
    return;
  Block &entry = function.front();
  int64_t count = 0;
  for (Operation *op = entry.getTerminator(); op != &entry.front(); op = op->getPrevNode())
    if (++count % blockOps == 0) {
      Block *rest = entry.splitBlock(op);
      auto b = OpBuilder::atBlockEnd(&entry);
      op = cf::BranchOp::create(b, op->getLoc(), rest);
    }
}

static LogicalResult lowerControlFlow(ModuleOp module) {
  ConversionTarget target(*module.getContext());
  target.addIllegalDialect<scf::SCFDialect>();
  target.addIllegalOp<vector::CreateMaskOp>();
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  RewritePatternSet patterns(module.getContext());
  populateSCFToControlFlowConversionPatterns(patterns);
  patterns.add(lowerCreateMask);
  return applyPartialConversion(module, target, std::move(patterns),
                                {.allowPatternRollback = false});
}

static void lowerEarlyReturns(func::FuncOp function) {
  SmallVector<ReturnUnlessOp> returns;
  function.walk([&](ReturnUnlessOp op) { returns.push_back(op); });
  if (returns.empty())
    return;
  Block *failure = function.addBlock();
  auto b = OpBuilder::atBlockBegin(failure);
  func::ReturnOp::create(b, function.getLoc(), createInteger(b, function.getLoc(), 1, 32));
  // Backwards, so that a split moves only the ops up to the previous one.
  for (ReturnUnlessOp op : llvm::reverse(returns)) {
    Block *rest = op->getBlock()->splitBlock(op->getNextNode());
    b.setInsertionPoint(op);
    cf::CondBranchOp::create(b, op.getLoc(), op.getCondition(), rest, failure);
    op.erase();
  }
}

static LogicalResult convertOps(ModuleOp module) {
  MLIRContext *context = module.getContext();
  LLVMTypeConverter converter(context);
  RewritePatternSet patterns(context);
  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  vector::populateVectorBroadcastLoweringPatterns(patterns, /*benefit=*/0);
  vector::populateVectorInsertExtractStridedSliceTransforms(patterns);
  vector::populateVectorMaskOpLoweringPatterns(patterns);
  vector::populateVectorStepLoweringPatterns(patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  LLVMConversionTarget target(*context);
  target.addLegalOp<ModuleOp>();
  return applyFullConversion(module, target, std::move(patterns), {.allowPatternRollback = false});
}

namespace {
struct ConvertToLlvmPass : tensorc::impl::ConvertToLlvmPassBase<ConvertToLlvmPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    DenseSet<StringAttr> notInlined;
    for (func::FuncOp function : module.getOps<func::FuncOp>()) {
      splitLongBody(function);
      hoistStackSlots(function);
      if (function.getNoInline())
        notInlined.insert(function.getSymNameAttr());
    }
    if (failed(lowerControlFlow(module)))
      return signalPassFailure();
    llvm::for_each(module.getOps<func::FuncOp>(), lowerEarlyReturns);
    if (failed(convertOps(module)))
      return signalPassFailure();

    SmallVector<UnrealizedConversionCastOp> casts;
    module.walk([&](UnrealizedConversionCastOp op) { casts.push_back(op); });
    reconcileUnrealizedCasts(casts);
    for (LLVM::LLVMFuncOp function : module.getOps<LLVM::LLVMFuncOp>()) {
      function.setNoUnwind(true);
      function.setNoInline(notInlined.contains(function.getSymNameAttr()));
      if (function.isPrivate() && !function.isExternal())
        function.setLinkage(LLVM::Linkage::Internal);
    }
  }
};
} // namespace
