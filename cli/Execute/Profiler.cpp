#include "cli/Execute/Profiler.h"

#include "cli/Driver/Compilation.h"
#include "cli/Explain/Flops.h"
#include "cli/Explain/Locations.h"
#include "compiler/Dialect/Attributes.h"
#include "compiler/Dialect/Ops.h"
#include "compiler/Emit/Platform.h"
#include "compiler/Support/Generics.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/StringExtras.h"

using namespace tensorc;
using Seconds = std::chrono::duration<double>;

void Profiler::enter(Profiler *profiler, int64_t) { profiler->frames.push_back({Clock::now()}); }

void Profiler::leave(Profiler *profiler, int64_t step) {
  Frame frame = profiler->frames.back();
  double elapsed = Seconds(Clock::now() - frame.start).count();
  profiler->frames.pop_back();
  if (!profiler->frames.empty())
    profiler->frames.back().innerSeconds += elapsed;
  profiler->steps[step].seconds += elapsed - frame.innerSeconds;
  profiler->steps[step].calls += 1;
  if (profiler->traceStart)
    profiler->trace.push_back(
        {size_t(step), Seconds(frame.start - *profiler->traceStart).count(), elapsed});
}

static SmallVector<func::CallOp> findCalls(ModuleOp module) {
  return collect<func::CallOp>(getModelFunction(module));
}

/// Puts each call's number in its location, which its launch will inherit.
static void numberCalls(ModuleOp module) {
  Builder b(module.getContext());
  for (auto [number, call] : llvm::enumerate(findCalls(module)))
    call->setLoc(b.getFusedLoc(call.getLoc(), b.getIndexAttr(int64_t(number))));
}

static SmallVector<StringRef> getOperators(Location loc) {
  SetVector<StringRef> operators;
  for (NameLoc node : getNodes(loc))
    if (StringRef kind = getNodeKind(node).split(',').first; !kind.empty())
      operators.insert(kind);
  return {operators.begin(), operators.end()};
}

/// A kernel is charged to its first product or window. What was merged into that comes before it.
static std::string nameOperator(Location loc, func::CallOp call) {
  if (call) {
    auto kernel = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(call, call.getCalleeAttr());
    for (auto op : kernel.getOps<linalg::GenericOp>())
      if (SmallVector<StringRef> own = getOperators(op.getLoc());
          (isContraction(op) || (hasWindow(op) && !isElementwise(op))) && !own.empty())
        return own.back().str();
  }
  return llvm::join(getOperators(loc), "+");
}

void Profiler::instrument(ModuleOp module) {
  module.getContext()->loadDialect<LLVM::LLVMDialect>();
  OpBuilder b(module.getContext());
  auto pointer = b.getType<LLVM::LLVMPointerType>();
  auto type =
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), {pointer, b.getI64Type()});
  SmallVector<func::CallOp> fusedCalls = findCalls(*fused);
  for (Operation *op : collect(getModelFunction(module))) {
    auto launch = dyn_cast<LaunchOp>(op);
    if (!launch && (!isa<LoopLikeOpInterface, memref::CopyOp>(op) || isMemoryEffectFree(op)))
      continue;
    Location loc = op->getLoc();
    auto numbered = launch ? dyn_cast<FusedLocWith<IntegerAttr>>(loc) : nullptr;
    func::CallOp source = numbered ? fusedCalls[numbered.getMetadata().getInt()] : nullptr;
    StringRef name = launch ? launch.getKernel() : isa<memref::CopyOp>(op) ? "copy" : "loop";
    calls.push_back(source);
    steps.push_back({.name = name.str(),
                     .isKernel = bool(launch),
                     .nodes = loc,
                     .source = source ? source.getCallee().str() : "",
                     .op = nameOperator(loc, source)});

    auto getInteger = [&](int64_t value) -> Value {
      return LLVM::ConstantOp::create(b, loc, b.getI64Type(), value);
    };
    auto getAddress = [&](auto *address) -> Value {
      return LLVM::IntToPtrOp::create(b, loc, pointer,
                                      getInteger(reinterpret_cast<intptr_t>(address)));
    };
    auto call = [&](void (*probe)(Profiler *, int64_t)) {
      LLVM::CallOp::create(
          b, loc, type,
          ValueRange{getAddress(probe), getAddress(this), getInteger(std::ssize(steps) - 1)});
    };
    b.setInsertionPoint(op);
    call(enter);
    b.setInsertionPointAfter(op);
    call(leave);
  }
}

FailureOr<const tensorc_model *> Profiler::compile(Compilation &compilation) {
  if (Platform::find(readTarget(compilation.getModule()).triple) != &Platform::getHost())
    return reportError("kernels can be timed only for this machine's target");
  if (failed(compilation.runThrough("fuse")))
    return failure();
  numberCalls(compilation.getModule());
  fused = compilation.getModule().clone();
  if (failed(compilation.runThrough("bufferize")))
    return failure();
  instrument(compilation.getModule());
  return compileAndLoad(compilation);
}

void Profiler::reset(bool traces) {
  for (TimedStep &step : steps)
    step.seconds = step.calls = 0;
  frames.clear();
  trace.clear();
  traceStart = traces ? std::optional(Clock::now()) : std::nullopt;
}

llvm::StringMap<double> Profiler::getSecondsByKernel() const {
  llvm::StringMap<double> seconds;
  for (const TimedStep &step : steps)
    seconds[step.source] += step.seconds;
  return seconds;
}

std::vector<TimedStep> Profiler::getProfile(ArrayRef<Array> inputs, size_t runCount) const {
  AxisSizes sizes;
  Signature signature = Signature::read(*fused).value_or(Signature());
  for (const Port &port : signature.inputs)
    for (const Array &input : inputs)
      if (input.name == port.name)
        for (auto [position, size] : llvm::enumerate(input.shape))
          sizes[getAxisName(port, position)] = size;
  Shapes shapes(*fused, sizes);

  std::vector<TimedStep> profile = steps;
  for (auto [step, call] : llvm::zip(profile, calls)) {
    step.seconds /= static_cast<double>(runCount);
    step.calls /= static_cast<double>(runCount);
    if (!call)
      continue;
    step.flops =
        static_cast<double>(countFlops(call, shapes).getConstant().value_or(0)) * step.calls;
    if (call->getNumResults() > 0 && shapes.knows(call->getResult(0)))
      step.shape = toString(shapes.getShape(call->getResult(0)));
  }
  return profile;
}
