// Removes every memref, and every op of the dialect but `tensorc.return_unless`. Control flow stays
// structured, and arithmetic stays as it is.
//
//   func @kernel(%n: index, %x: memref<?xf32>)           func @kernel(%n: index, %x: !llvm.ptr)
//     vector.load %x[%i]                          =>       llvm.load (llvm.getelementptr %x[%i])
//
// A kernel that needs the runtime gains its handle as a first argument, and returns a status. Each
// trip of a loop between kernels ends the run if that has been cancelled.

#include "compiler/Dialect/Attributes.h"
#include "compiler/Llvm/Calls.h"
#include "compiler/Llvm/Passes.h"
#include "compiler/Llvm/PointerLowering.h"
#include "compiler/Support/Constants.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "tensorc/abi.h"

namespace tensorc {
#define GEN_PASS_DEF_LOWERTOPOINTERSPASS
#include "compiler/Llvm/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

/// The elements of a constant in one axis, with a byte for each `i1`.
static ElementsAttr flatten(ElementsAttr value) {
  auto type = RankedTensorType::get({value.getNumElements()},
                                    LaunchOp::getFlatType(value.getType()).getElementType());
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return DenseResourceElementsAttr::get(type, resource.getRawHandle());
  if (auto packed = dyn_cast<PackedAttr>(value))
    return PackedAttr::get(value.getContext(), packed.getSource(), packed.getLayout(), type);
  if (!value.getElementType().isInteger(1))
    return cast<DenseElementsAttr>(value).reshape(type);
  return DenseElementsAttr::getFromRawBuffer(type, ConstantData::get(value)->getBytes());
}

static void lowerGlobal(memref::GlobalOp global) {
  OpBuilder b(global);
  ElementsAttr value = flatten(global.getConstantInitValue());
  if (value.empty())
    value = cast<ElementsAttr>(b.getZeroAttr(RankedTensorType::get({1}, b.getI8Type())));
  LLVM::GlobalOp::create(b, global.getLoc(),
                         LLVM::LLVMArrayType::get(value.getElementType(), value.getNumElements()),
                         /*isConstant=*/true, LLVM::Linkage::Private, global.getSymName(), value,
                         global.getAlignment().value_or(0));
  global.erase();
}

/// Makes the scratch that a kernel takes outside its tasks last until it returns, so that one in a
/// loop is taken once.
static void scopeScratch(func::FuncOp kernel) {
  bool usesPool = false;
  kernel.walk([&](memref::AllocOp alloc) {
    if (alloc->getParentOfType<scf::ForallOp>())
      return;
    usesPool = true;
    for (auto loop = alloc->getParentOfType<LoopLikeOpInterface>();
         loop && llvm::all_of(alloc.getOperands(),
                              [&](Value size) { return loop.isDefinedOutsideOfLoop(size); });
         loop = loop->getParentOfType<LoopLikeOpInterface>())
      alloc->moveBefore(loop);
  });
  if (!usesPool)
    return;
  auto b = OpBuilder::atBlockBegin(&kernel.front());
  Value mark = MarkOp::create(b, kernel.getLoc());
  b.setInsertionPoint(kernel.front().getTerminator());
  SweepOp::create(b, kernel.getLoc(), mark, ValueRange());
}

static bool needsRuntime(func::FuncOp kernel) {
  return kernel
      .walk([](Operation *op) {
        return isa<scf::ForallOp, MarkOp, ThreadCountOp>(op) ? WalkResult::interrupt()
                                                             : WalkResult::advance();
      })
      .wasInterrupted();
}

static void addHandleAndStatus(func::FuncOp kernel) {
  Operation *terminator = kernel.front().getTerminator();
  OpBuilder b(terminator);
  (void)kernel.insertArgument(0, getPointerType(b), {}, kernel.getLoc());
  (void)kernel.insertResult(0, b.getI32Type(), {});
  terminator->setOperands(createInteger(b, kernel.getLoc(), 0, 32));
}

/// The runtime itself notices a cancellation between the tasks of a kernel.
static void makeLoopsCancellable(func::FuncOp entryPoint) {
  entryPoint.walk([](LoopLikeOpInterface loop) {
    auto b = OpBuilder::atBlockBegin(&loop.getLoopRegions().front()->front());
    Value address = createElementAddress(b, loop.getLoc(), b.getI8Type(), getCallHandle(b),
                                         TENSORC_CALL_CANCELLED_OFFSET);
    auto cancelled = LLVM::LoadOp::create(b, loop.getLoc(), b.getI32Type(), address,
                                          /*alignment=*/sizeof(int32_t));
    cancelled.setOrdering(LLVM::AtomicOrdering::monotonic);
    returnOnFailure(b, loop.getLoc(), cancelled);
  });
}

namespace {
struct LowerOp : ConversionPattern {
  LowerOp(const BufferTypeConverter &converter, MLIRContext *context, SymbolTable &symbols)
      : ConversionPattern(converter, MatchAnyOpTypeTag(), /*benefit=*/0, context),
        symbols(symbols) {
    setHasBoundedRewriteRecursion();
  }

  LogicalResult matchAndRewrite(Operation *op, ArrayRef<ValueRange> operands,
                                ConversionPatternRewriter &rewriter) const override {
    PointerLowering lowering(op, operands, rewriter, *getTypeConverter<BufferTypeConverter>(),
                             symbols);
    return success(succeeded(lowerBufferOp(lowering, op)) ||
                   succeeded(lowerRuntimeOp(lowering, op)));
  }

  SymbolTable &symbols;
};
} // namespace

static LogicalResult lowerFunctions(ArrayRef<Operation *> functions, bool areKernels,
                                    SymbolTable &symbols) {
  MLIRContext *context = symbols.getOp()->getContext();
  BufferTypeConverter converter(areKernels);
  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal([](Operation *op) {
    return llvm::none_of(op->getOperandTypes(), llvm::IsaPred<MemRefType>) &&
           llvm::none_of(op->getResultTypes(), llvm::IsaPred<MemRefType>);
  });
  target.addIllegalDialect<TensorcDialect>();
  target.addLegalOp<ReturnUnlessOp>();
  target.addDynamicallyLegalOp<func::FuncOp>(
      [&](func::FuncOp op) { return converter.isSignatureLegal(op.getFunctionType()); });

  RewritePatternSet patterns(context);
  patterns.add<LowerOp>(converter, context, symbols);
  populateFunctionOpInterfaceTypeConversionPattern<func::FuncOp>(patterns, converter);
  populateCallOpTypeConversionPattern(patterns, converter);
  scf::populateSCFStructuralTypeConversions(converter, patterns);
  // Folds of views would look at operands that are already lowered.
  return applyPartialConversion(functions, target, std::move(patterns),
                                {.foldingMode = DialectConversionFoldingMode::Never});
}

namespace {
struct LowerToPointersPass : tensorc::impl::LowerToPointersPassBase<LowerToPointersPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    llvm::for_each(llvm::to_vector(module.getOps<memref::GlobalOp>()), lowerGlobal);

    SmallVector<Operation *> kernels, entryPoints;
    for (func::FuncOp function : module.getOps<func::FuncOp>()) {
      (function.isPublic() ? entryPoints : kernels).push_back(function);
      if (function.isPublic()) {
        makeLoopsCancellable(function);
        continue;
      }
      scopeScratch(function);
      if (needsRuntime(function))
        addHandleAndStatus(function);
    }
    SymbolTable symbols(module);
    module.walk([&](LaunchOp launch) {
      symbols.lookup<func::FuncOp>(launch.getKernel()).setNoInline(true);
    });
    if (failed(lowerFunctions(kernels, /*areKernels=*/true, symbols)) ||
        failed(lowerFunctions(entryPoints, /*areKernels=*/false, symbols)))
      signalPassFailure();
  }
};
} // namespace
