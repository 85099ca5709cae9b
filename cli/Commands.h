// What each subcommand is asked to do. A file of the same name does it.
#pragma once

#include "cli/Driver/CompileFlags.h"
#include "cli/Execute/CsvFlags.h"

#include <cstdint>
#include <optional>
#include <variant>

namespace tensorc {

/// The last is `EX_SOFTWARE` of sysexits.h.
enum class ExitStatus { Success = 0, Failure = 1, Usage = 2, InternalError = 70 };

struct CompileCommand {
  std::string model;
  std::string output;
  std::string emit;
  std::string name;
  std::string stopAfter;
  /// The inputs on which the effect of `--quantize` is measured.
  std::vector<std::string> inputs;
  CompileFlags flags;
};

/// What `run`, `bench` and `tune` share.
struct Invocation {
  std::string model;
  std::vector<std::string> inputs;
  CsvFlags csv;
  int64_t threads = 0;
  uint64_t seed = 0;
  CompileFlags flags;
};

struct RunCommand : Invocation {
  std::string outputDir;
  std::string outputTable;
};

struct BenchCommand : Invocation {
  double seconds = 2;
  int64_t runs = 0;
  bool profile = false;
  std::string trace;
  bool json = false;
};

struct TuneCommand : Invocation {
  std::string output;
  double seconds = 30;
  /// Whether `--dim` changes the model, as in `compile`, beside picking the sizes to run at.
  bool pinsDims = false;
};

/// How one case of `check` is judged. The command line sets these for all, and a manifest for some.
struct CaseSettings {
  double rtol = 1e-3;
  double atol = 1e-4;
  std::optional<double> cosine;
  double timeoutSeconds = 300;
  int64_t threads = 0;
  bool skip = false;
  /// The status that the case is known to fail with, `any`, or empty if it should succeed.
  std::string expectedFailure;
  std::string reason;
  CompileFlags flags;
};

struct CheckCommand {
  std::vector<std::string> paths;
  CaseSettings settings;
  unsigned jobs = 1;
  unsigned shardIndex = 1;
  unsigned shardCount = 1;
  std::string manifest;
  std::string junit;
  std::string json;
  std::string html;
  std::string baseline;
  std::optional<double> maxSlowdown;
  bool bisect = false;
  std::string bisectDir = "tensorc-bisect";
};

struct InspectCommand {
  std::string model;
  bool json = false;
  CompileFlags flags;
};

struct OpsCommand {
  bool json = false;
};

using Command = std::variant<CompileCommand, RunCommand, BenchCommand, TuneCommand, CheckCommand,
                             InspectCommand, OpsCommand>;

ExitStatus execute(const CompileCommand &command);
ExitStatus execute(const RunCommand &command);
ExitStatus execute(const BenchCommand &command);
ExitStatus execute(const TuneCommand &command);
ExitStatus execute(const CheckCommand &command);
ExitStatus execute(const InspectCommand &command);
ExitStatus execute(const OpsCommand &command);

} // namespace tensorc
