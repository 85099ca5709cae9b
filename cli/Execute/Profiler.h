// Times each step of a model that is compiled for this process.
#pragma once

#include "cli/Execute/Session.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringMap.h"

#include <chrono>

namespace tensorc {

/// A place in the model's function that takes time: the launch of a kernel, a loop or a copy.
struct TimedStep {
  /// That of the kernel, or else `loop` or `copy`.
  std::string name;
  bool isKernel;
  Location nodes;
  /// The kernel on tensors that it came from, which may have been merged into another since.
  std::string source;
  /// The operator that it is charged to, or those of an elementwise chain, as in `Mul+Sin`.
  std::string op;
  /// Of its first result.
  std::string shape;
  double calls = 0;
  /// Without the steps inside it.
  double seconds = 0;
  double flops = 0;
};

/// One call of a step, in seconds from the start of a trace.
struct TraceEvent {
  size_t step;
  double start, duration;
};

/// The generated code calls this object, by its address, around each step. So the library is good
/// only in this process, and only while the profiler lives.
class Profiler {
public:
  Profiler() = default;
  Profiler(const Profiler &) = delete;

  /// Finishes a compilation that has been loaded. It must outlive the profiler.
  FailureOr<const tensorc_model *> compile(Compilation &compilation);
  /// The module after `fuse`, where arithmetic can still be counted.
  ModuleOp getFusedModule() const { return *fused; }

  /// Forgets the runs so far. With `traces`, each call is recorded from now on.
  void reset(bool traces = false);
  /// What each step costs in an average run, in the model's order.
  std::vector<TimedStep> getProfile(ArrayRef<Array> inputs, size_t runCount) const;
  /// The totals since `reset`, by `TimedStep::source` where there is one.
  llvm::StringMap<double> getSecondsByKernel() const;
  ArrayRef<TraceEvent> getTrace() const { return trace; }

private:
  using Clock = std::chrono::steady_clock;
  /// A step that has been entered and not left.
  struct Frame {
    Clock::time_point start;
    double innerSeconds = 0;
  };

  void instrument(ModuleOp module);
  static void enter(Profiler *profiler, int64_t step);
  static void leave(Profiler *profiler, int64_t step);

  OwningOpRef<ModuleOp> fused;
  /// For each step, the call in `fused` that it came from, or null.
  std::vector<Operation *> calls;
  std::vector<TimedStep> steps;
  std::vector<Frame> frames;
  std::optional<Clock::time_point> traceStart;
  std::vector<TraceEvent> trace;
};

} // namespace tensorc
