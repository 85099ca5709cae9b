// Replaces each kernel on tensors with one on buffers, and its calls with launches.
//
// A kernel is tiled on buffers because its tiles are not all slices: a convolution's rows overlap,
// and a halo or a packed panel is scratch memory of one thread. The model's function stays on
// tensors, so One-Shot Bufferize still decides where every result lives.

#include "compiler/Matrix/Passes.h"
#include "compiler/Support/Focus.h"
#include "compiler/Support/Remarks.h"
#include "compiler/Tile/Passes.h"
#include "compiler/Tile/Schedule.h"
#include "compiler/Tile/Winograd.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

namespace tensorc {
#define GEN_PASS_DEF_TILEKERNELSPASS
#include "compiler/Tile/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;

static void report(Location loc, const Contraction &contraction) {
  if (contraction.elementType.isInteger() &&
      contraction.source != Contraction::Source::PairedWeights)
    return (void)remarkMissed(loc, "tile",
                              "multiplies wide integers: the fast integer GEMM needs constant "
                              "8-bit weights");
  static constexpr std::array sources = {"activations packed at run time", "packed weights",
                                         "integer weights in pairs", "compressed weights"};
  remarkPassed(loc, "tile",
               Twine("runs as batch-reduce GEMM on ") + sources[size_t(contraction.source)]);
}

static void emitKernel(Kernel &kernel) {
  Location loc = kernel.ops.front().generic->getLoc();
  if (std::optional<Winograd> winograd = Winograd::match(kernel)) {
    remarkPassed(loc, "tile", "runs as Winograd F(" + Twine(winograd->side) + ",3)");
    return winograd->emit(kernel);
  }
  if (std::optional<Contraction> contraction = Contraction::match(kernel, 0))
    report(loc, *contraction);
  emitTiles(kernel);
}

static LogicalResult tileKernel(func::FuncOp source, ArrayRef<func::CallOp> calls,
                                PackedWeights &weights) {
  ImplicitLocOpBuilder b(source.getLoc(), source);
  Focus focus(source.getLoc());
  auto tiled = func::FuncOp::create(b, source.getName(), b.getFunctionType({}, {}));
  tiled.setPrivate();
  b.setInsertionPointToStart(tiled.addEntryBlock());
  b.setInsertionPoint(func::ReturnOp::create(b));
  Parameters parameters(tiled, llvm::all_of(calls, [](func::CallOp call) {
                          auto loop = dyn_cast<scf::ForOp>(call->getParentOp());
                          return loop && loop.getInductionVar().getType().isIndex();
                        }));
  Kernel kernel(source, parameters, b);
  emitKernel(kernel);
  for (func::CallOp call : calls)
    if (failed(parameters.replaceCall(call, weights)))
      return failure();
  source.erase();
  return success();
}

namespace {
struct TileKernelsPass : tensorc::impl::TileKernelsPassBase<TileKernelsPass> {
  void runOnOperation() override {
    DenseMap<StringAttr, SmallVector<func::CallOp>> calls;
    getOperation().walk(
        [&](func::CallOp call) { calls[call.getCalleeAttr().getAttr()].push_back(call); });
    PackedWeights weights;
    for (func::FuncOp function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (function->hasAttr(kernelName) &&
          failed(tileKernel(function, calls[function.getNameAttr()], weights)))
        return signalPassFailure();
  }
};
} // namespace

void tensorc::addTileStage(OpPassManager &pm) {
  pm.addPass(createTileKernelsPass());
  pm.addPass(createLowerMatricesPass());
  pm.addNestedPass<func::FuncOp>(createCSEPass());
}
