// The function on buffers that takes the place of a kernel on tensors.
#pragma once

#include "compiler/Tile/Kernel.h"

namespace tensorc {

struct KernelCalls {
  func::FuncOp function;
  SmallVector<func::CallOp> calls;
};

/// The kernels on tensors, in the module's order.
SmallVector<KernelCalls> findKernels(ModuleOp module);

/// Refuses a schedule that does not suit the kernel, as one written by hand may not.
LogicalResult checkSchedule(const Kernel &kernel, ArrayRef<func::CallOp> calls,
                            ScheduleAttr schedule, Location loc);

/// It starts empty and outside the module, and is dropped unless it replaces its source.
class TiledFunction {
public:
  explicit TiledFunction(const KernelCalls &source);

  /// Packs the weights that the function has asked for, and turns each call into a launch.
  LogicalResult replaceSource();

private:
  KernelCalls source;
  OwningOpRef<func::FuncOp> function;
  ImplicitLocOpBuilder b;
  Parameters parameters;

public:
  /// The source, in terms of this function's parameters. Its builder stands in the body.
  Kernel kernel;
};

} // namespace tensorc
