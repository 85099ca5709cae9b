// `bench --profile`: times each kernel of a model that is compiled for this process.
#pragma once

#include "cli/Execute/Session.h"
#include "mlir/IR/BuiltinOps.h"

#include <chrono>

namespace tensorc {

/// What one kernel costs in an average run, over all of its calls.
struct KernelProfile {
  std::string name;
  /// The nodes of each place that calls it.
  std::vector<Location> callers;
  /// Of its first call's first result.
  std::string shape;
  double calls = 0;
  double seconds = 0;
  double flops = 0;

  double getRate() const { return seconds > 0 ? flops / seconds : 0; }
};

/// The generated code calls this object, by its address, around each launch. So the library is good
/// only in this process, and only while the profiler lives.
class Profiler {
public:
  Profiler() = default;
  Profiler(const Profiler &) = delete;

  /// Finishes a compilation that has been loaded. It must outlive the profiler.
  FailureOr<const tensorc_model *> compile(Compilation &compilation);

  /// Forgets the runs so far.
  void reset();
  /// The slowest comes first.
  std::vector<KernelProfile> getProfile(ArrayRef<Array> inputs, size_t runCount) const;

private:
  void instrument(ModuleOp module);
  static void enter(Profiler *profiler, int64_t kernel);
  static void leave(Profiler *profiler, int64_t kernel);

  /// The module after `fuse`, where arithmetic can still be counted.
  OwningOpRef<ModuleOp> fused;
  std::vector<KernelProfile> kernels;
  std::chrono::steady_clock::time_point start;
};

} // namespace tensorc
