// The flags of every command that compiles a model.
#pragma once

#include <string>
#include <vector>

namespace tensorc {

struct CompileFlags {
  /// One `--vmap`, with the `--vmap-out` flags that follow it.
  struct Vmap {
    std::string inputs;
    std::string outputs;
  };

  std::vector<std::string> dims;
  std::vector<std::string> shapes;
  std::vector<std::string> outputs;
  bool stateful = false;
  bool lastLogits = false;
  std::string batch;
  /// The `--vmap-out` flags that follow `--batch`.
  std::string batchOutputs;
  /// Innermost first.
  std::vector<Vmap> vmaps;
  std::string triple;
  std::vector<std::string> cpus;
  /// `int8` or `int4`, and `f32`, `bf16` or `f16`. Either may be empty.
  std::string quantize, precision;
  /// A file that `tune` wrote, or empty.
  std::string schedules;
  bool strictMath = false;
  bool noRaise = false;

  // These say what to show, and leave the result as it is.
  std::string dumpDir;
  bool dumpPasses = false;
  bool remarks = false;
  bool verify = false;
  bool timing = false;

  /// The arguments that give the same compiled code.
  std::vector<std::string> spell() const;
};

} // namespace tensorc
