#include "cli/Execute/Profiler.h"

#include "cli/Driver/Compilation.h"
#include "cli/Explain/Flops.h"
#include "compiler/Dialect/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace tensorc;

void Profiler::enter(Profiler *profiler, int64_t) {
  profiler->start = std::chrono::steady_clock::now();
}

void Profiler::leave(Profiler *profiler, int64_t kernel) {
  std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - profiler->start;
  profiler->kernels[kernel].seconds += elapsed.count();
  profiler->kernels[kernel].calls += 1;
}

void Profiler::instrument(ModuleOp module) {
  module.getContext()->loadDialect<LLVM::LLVMDialect>();
  OpBuilder b(module.getContext());
  auto pointer = b.getType<LLVM::LLVMPointerType>();
  auto type =
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), {pointer, b.getI64Type()});
  DenseMap<StringRef, int64_t> indices;
  getModelFunction(module).walk([&](LaunchOp launch) {
    Location loc = launch.getLoc();
    auto [entry, isNew] = indices.try_emplace(launch.getKernel(), kernels.size());
    if (isNew)
      kernels.push_back({launch.getKernel().str()});
    kernels[entry->second].callers.push_back(loc);

    auto getInteger = [&](int64_t value) -> Value {
      return LLVM::ConstantOp::create(b, loc, b.getI64Type(), value);
    };
    auto getAddress = [&](auto *address) -> Value {
      return LLVM::IntToPtrOp::create(b, loc, pointer,
                                      getInteger(reinterpret_cast<intptr_t>(address)));
    };
    auto call = [&](void (*probe)(Profiler *, int64_t)) {
      LLVM::CallOp::create(
          b, loc, type, ValueRange{getAddress(probe), getAddress(this), getInteger(entry->second)});
    };
    b.setInsertionPoint(launch);
    call(enter);
    b.setInsertionPointAfter(launch);
    call(leave);
  });
}

FailureOr<const tensorc_model *> Profiler::compile(Compilation &compilation) {
  if (failed(compilation.runThrough("fuse")))
    return failure();
  fused = compilation.getModule().clone();
  if (failed(compilation.runThrough("bufferize")))
    return failure();
  instrument(compilation.getModule());
  return compileAndLoad(compilation);
}

void Profiler::reset() {
  for (KernelProfile &kernel : kernels)
    kernel.seconds = kernel.calls = 0;
}

std::vector<KernelProfile> Profiler::getProfile(ArrayRef<Array> inputs, size_t runCount) const {
  AxisSizes sizes;
  Signature signature = Signature::read(*fused).value_or(Signature());
  for (const Port &port : signature.inputs)
    for (const Array &input : inputs)
      if (input.name == port.name)
        for (auto [position, size] : llvm::enumerate(input.shape))
          sizes[getAxisName(port, position)] = size;
  Shapes shapes(*fused, sizes);
  DenseMap<StringRef, SmallVector<func::CallOp>> calls;
  getModelFunction(*fused).walk(
      [&](func::CallOp call) { calls[call.getCallee()].push_back(call); });

  std::vector<KernelProfile> profile = kernels;
  for (KernelProfile &kernel : profile) {
    kernel.seconds /= static_cast<double>(runCount);
    kernel.calls /= static_cast<double>(runCount);
    ArrayRef<func::CallOp> places = calls[kernel.name];
    for (func::CallOp call : places) {
      kernel.flops += static_cast<double>(countFlops(call, shapes).getConstant().value_or(0)) *
                      kernel.calls / static_cast<double>(places.size());
      if (kernel.shape.empty() && call.getNumResults() > 0 && shapes.knows(call.getResult(0)))
        kernel.shape = toString(shapes.getShape(call.getResult(0)));
    }
  }
  llvm::sort(profile, [](const auto &a, const auto &b) { return a.seconds > b.seconds; });
  return profile;
}
