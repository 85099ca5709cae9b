// Runs `tensorc compile`, in a process of its own, for what the cache lacks.
#pragma once

#include "provider/Library.h"
#include "provider/Source.h"

namespace tensorc::provider {

/// The provider's options.
struct Options {
  /// The size of the session's pool, which ONNX Runtime does not tell. 0 means the CPUs.
  int64_t threads = 0;
  bool strictMath = false;
};

/// The compiler did not take a model. The text is its message.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws a `Refusal`, or another exception if the model is not the cause.
Library compile(const Source &source, const Options &options);

} // namespace tensorc::provider
