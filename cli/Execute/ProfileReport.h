// What `bench --profile` and `--trace` say about a model's steps.
#pragma once

#include "cli/Execute/Profiler.h"
#include "llvm/Support/JSON.h"

namespace tensorc {

struct Profile {
  std::vector<TimedStep> steps;
  /// The mean run.
  double runSeconds = 0;
  double peakFlops = 0;

  /// Tables of kernels and of operators, cut to the terminal's width.
  void print(raw_ostream &os) const;
  void addTo(llvm::json::Object &report) const;
  /// In Chrome's Trace Event Format.
  void printTrace(raw_ostream &os, ArrayRef<TraceEvent> events) const;
};

} // namespace tensorc
