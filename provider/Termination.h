// Cancels a compiled model's run when the program sets `terminate` in its run options.
#pragma once

#include "tensorc/tensorc.h"

#include <onnxruntime_cxx_api.h>

#include <memory>

namespace tensorc::provider {

/// The options of the session's run that this thread is making, if any.
inline thread_local const OrtRunOptions *currentRunOptions = nullptr;

/// While this exists, terminating the current run cancels `context`. Afterwards it may run again.
class TerminationWatch {
public:
  explicit TerminationWatch(tensorc_context *context);
  TerminationWatch(const TerminationWatch &) = delete;
  ~TerminationWatch();

private:
  class Probe;
  class Watcher;

  void poll();

  tensorc_context *context;
  const OrtRunOptions *options = currentRunOptions;
  int polls = 0;
  std::unique_ptr<Probe> probe;
};

} // namespace tensorc::provider
