#include "compiler/Tile/TiledFunction.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace tensorc;

SmallVector<KernelCalls> tensorc::findKernels(ModuleOp module) {
  DenseMap<StringAttr, SmallVector<func::CallOp>> calls;
  module.walk([&](func::CallOp call) { calls[call.getCalleeAttr().getAttr()].push_back(call); });
  SmallVector<KernelCalls> kernels;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    if (function->hasAttr(kernelName))
      kernels.push_back({function, calls[function.getNameAttr()]});
  return kernels;
}

static func::FuncOp createEmptyFunction(func::FuncOp source) {
  OpBuilder b(source.getContext());
  auto function =
      func::FuncOp::create(source.getLoc(), source.getName(), b.getFunctionType({}, {}));
  function.setPrivate();
  b.setInsertionPointToStart(function.addEntryBlock());
  func::ReturnOp::create(b, source.getLoc());
  return function;
}

static bool isInLoop(func::CallOp call) {
  auto loop = dyn_cast<scf::ForOp>(call->getParentOp());
  return loop && loop.getInductionVar().getType().isIndex();
}

TiledFunction::TiledFunction(const KernelCalls &source)
    : source(source), function(createEmptyFunction(source.function)),
      b(function->getLoc(), function->front().getTerminator()),
      parameters(*function, llvm::all_of(source.calls, isInLoop)),
      kernel(source.function, parameters, b) {}

LogicalResult TiledFunction::replaceSource() {
  for (func::CallOp call : source.calls)
    if (failed(parameters.replaceCall(call)))
      return failure();
  (*function)->setAttr(scheduleName, source.function->getAttr(scheduleName));
  OpBuilder(source.function).insert(function.release());
  source.function.erase();
  return success();
}
