// tensorc bench

#include "cli/CommandLine.h"
#include "cli/Driver/Compilation.h"
#include "cli/Execute/Inputs.h"
#include "cli/Execute/Peak.h"
#include "cli/Execute/Profiler.h"
#include "cli/Explain/Locations.h"
#include "cli/Text.h"
#include "compiler/Dialect/Attributes.h"
#include "compiler/Emit/Platform.h"

#include <chrono>
#include <numeric>

using namespace tensorc;
namespace json = llvm::json;

namespace {
/// In seconds.
struct Timings {
  double first = 0;
  /// Ascending.
  std::vector<double> runs;

  double getQuantile(double share) const {
    return runs[static_cast<size_t>(share * static_cast<double>(runs.size()))];
  }
  double getMean() const {
    return std::accumulate(runs.begin(), runs.end(), 0.0) / static_cast<double>(runs.size());
  }
};
} // namespace

/// Runs at least `count` times, and for at least `seconds`.
static Expected<std::vector<double>> repeat(Session &session, ArrayRef<Array> inputs, size_t count,
                                            double seconds) {
  auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  std::vector<double> times;
  while (times.size() < count || std::chrono::steady_clock::now() < end) {
    session.resetState(); // Or a cache would grow, and each run do more than the last.
    Expected<double> time = session.run(inputs);
    if (!time)
      return time.takeError();
    times.push_back(*time);
  }
  return times;
}

static Expected<Timings> measure(Session &session, ArrayRef<Array> inputs,
                                 const BenchCommand &command, Profiler *profiler) {
  double seconds = command.runs > 0 ? 0 : command.seconds;
  auto warmUp = repeat(session, inputs, 2, seconds / 10);
  if (!warmUp)
    return warmUp.takeError();
  if (profiler)
    profiler->reset();
  auto runs = repeat(session, inputs, command.runs > 0 ? command.runs : 5, seconds);
  if (!runs)
    return runs.takeError();
  llvm::sort(*runs);
  return Timings{warmUp->front(), std::move(*runs)};
}

static json::Object toJson(const Session &session, ArrayRef<Array> inputs, const Timings &timings) {
  json::Array shapes;
  for (const Array &input : inputs)
    shapes.push_back(json::Object{{"name", toJson(input.name)},
                                  {"type", tensorc_type_name(input.type)},
                                  {"shape", input.shape}});
  tensorc_context_info info = session.getInfo();
  return json::Object{{"format_version", 1},
                      {"inputs", std::move(shapes)},
                      {"cpu", info.cpu},
                      {"threads", info.threads},
                      {"runs", timings.runs.size()},
                      {"first_ms", timings.first * 1e3},
                      {"min_ms", timings.runs.front() * 1e3},
                      {"median_ms", timings.getQuantile(0.5) * 1e3},
                      {"mean_ms", timings.getMean() * 1e3},
                      {"p90_ms", timings.getQuantile(0.9) * 1e3},
                      {"max_ms", timings.runs.back() * 1e3},
                      {"weight_bytes", session.getModel().weight_bytes},
                      {"arena_bytes", info.arena_bytes},
                      {"context_bytes", info.total_bytes}};
}

static void print(const Session &session, ArrayRef<Array> inputs, const Timings &timings) {
  tensorc_context_info info = session.getInfo();
  printTable(
      llvm::outs(), "ll",
      {{"inputs", formatArrays(inputs)},
       {"threads", formatv("{0} ({1})", info.threads, info.cpu)},
       {"median",
        formatv("{0} over {1} runs", formatSeconds(timings.getQuantile(0.5)), timings.runs.size())},
       {"spread",
        formatv("min {0}, 90th percentile {1}, max {2}", formatSeconds(timings.runs.front()),
                formatSeconds(timings.getQuantile(0.9)), formatSeconds(timings.runs.back()))},
       {"first run", formatSeconds(timings.first)},
       {"memory",
        formatv("{0} of weights, {1} in the context", formatBytes(session.getModel().weight_bytes),
                formatBytes(info.total_bytes))}});
}

static void addProfile(json::Object &report, ArrayRef<KernelProfile> kernels, double peakFlops) {
  json::Array entries;
  for (const KernelProfile &kernel : kernels) {
    json::Array nodes;
    for (Location caller : kernel.callers)
      for (NameLoc node : getNodes(caller))
        nodes.push_back(toJson(node.getName()));
    entries.push_back(json::Object{{"name", kernel.name},
                                   {"nodes", std::move(nodes)},
                                   {"shape", toJson(kernel.shape)},
                                   {"calls", kernel.calls},
                                   {"time_ms", kernel.seconds * 1e3},
                                   {"flops", kernel.flops},
                                   {"gflops", kernel.getRate() * 1e-9},
                                   {"share_of_peak", kernel.getRate() / peakFlops}});
  }
  report["kernels"] = std::move(entries);
  report["peak_gflops"] = peakFlops * 1e-9;
}

static void printProfile(ArrayRef<KernelProfile> kernels, double runSeconds, double peakFlops) {
  std::vector<std::vector<std::string>> rows = {
      {"KERNEL", "CALLS", "TIME", "SHARE", "GFLOP/S", "OF PEAK", "RESULT", "FIRST CALLED FOR"}};
  auto addRow = [&](const KernelProfile &kernel) {
    bool hasRate = kernel.getRate() > 0;
    rows.push_back({kernel.name, kernel.callers.empty() ? "" : formatCount(kernel.calls),
                    formatSeconds(kernel.seconds), formatv("{0:P1}", kernel.seconds / runSeconds),
                    hasRate ? formatv("{0:f1}", kernel.getRate() * 1e-9).str() : "",
                    hasRate ? formatv("{0:P0}", kernel.getRate() / peakFlops).str() : "",
                    kernel.shape,
                    kernel.callers.empty() ? "" : describeNodes(kernel.callers.front())});
  };
  KernelProfile rest{.name = "between kernels", .seconds = runSeconds};
  KernelProfile whole{.name = "mean run", .seconds = runSeconds};
  for (const KernelProfile &kernel : kernels) {
    addRow(kernel);
    rest.seconds -= kernel.seconds;
    whole.flops += kernel.flops;
  }
  addRow(rest);
  addRow(whole);
  llvm::outs() << "\n";
  printTable(llvm::outs(), "lrrrrrll", rows);
  llvm::outs() << formatv("\nThe measured f32 peak is {0:f1} GFLOP/s.\n", peakFlops * 1e-9);
}

static void show(const Session &session, ArrayRef<Array> inputs, const Timings &timings,
                 const Profiler *profiler, bool asJson) {
  std::vector<KernelProfile> kernels;
  double peakFlops = 0;
  if (profiler) {
    kernels = profiler->getProfile(inputs, timings.runs.size());
    peakFlops = measurePeakFlops(session.getInfo().threads);
  }
  clearProgress();
  if (asJson) {
    json::Object report = toJson(session, inputs, timings);
    if (profiler)
      addProfile(report, kernels, peakFlops);
    printJson(llvm::outs(), std::move(report));
    return;
  }
  print(session, inputs, timings);
  if (profiler)
    printProfile(kernels, timings.getMean(), peakFlops);
}

static Error bench(const tensorc_model &model, const BenchCommand &command, Profiler *profiler) {
  Expected<DimSizes> sizes = readDimFlags(getInputs(model), command.flags.dims);
  if (!sizes)
    return sizes.takeError();
  Expected<PortValues> given = readInputFlags(getInputs(model), command.inputs, command.csv);
  if (!given)
    return given.takeError();
  Expected<Session> session = Session::create(model, command.threads, command.seed);
  if (!session)
    return prefixError(command.model, session.takeError());
  auto inputs = completeInputs(*session, std::move(*given), std::move(*sizes));
  if (!inputs)
    return makeError("{0}: {1}; --dim and --input choose the sizes", command.model,
                     llvm::toString(inputs.takeError()));

  showProgress(command.model + ": measuring");
  Expected<Timings> timings = measure(*session, *inputs, command, profiler);
  if (!timings)
    return prefixError(command.model, timings.takeError());
  show(*session, *inputs, *timings, profiler, command.json);
  return Error::success();
}

ExitStatus tensorc::execute(const BenchCommand &command) {
  CompileFlags flags = command.flags;
  flags.dims.clear();
  if (isLibrary(command.model) && !flags.spell().empty())
    return reportLateFlag(flags);
  if (!command.profile) {
    FailureOr<const tensorc_model *> model = openModel(command.model, flags);
    return failed(model) ? ExitStatus::Failure : toExitStatus(bench(**model, command, nullptr));
  }
  if (isLibrary(command.model))
    return reportUsage("--profile needs the model itself, to compile it with timers");
  Compilation compilation(command.model, flags);
  if (failed(compilation.load()))
    return ExitStatus::Failure;
  if (Platform::find(readTarget(compilation.getModule()).triple) != &Platform::getHost())
    return reportUsage("--profile works only for this machine's target");
  Profiler profiler;
  FailureOr<const tensorc_model *> model = profiler.compile(compilation);
  return failed(model) ? ExitStatus::Failure : toExitStatus(bench(**model, command, &profiler));
}
