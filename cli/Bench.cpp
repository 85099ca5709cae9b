// tensorc bench

#include "cli/CommandLine.h"
#include "cli/Driver/Compilation.h"
#include "cli/Execute/Inputs.h"
#include "cli/Execute/Peak.h"
#include "cli/Execute/ProfileReport.h"
#include "cli/Files.h"
#include "cli/Text.h"
#include "llvm/Support/FileSystem.h"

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

/// Times one more run, call by call.
static Error writeTrace(Session &session, ArrayRef<Array> inputs, Profiler &profiler,
                        const Profile &profile, StringRef path) {
  profiler.reset(/*traces=*/true);
  if (auto run = repeat(session, inputs, 1, 0); !run)
    return run.takeError();
  return writeFile(path, [&](raw_ostream &os) { profile.printTrace(os, profiler.getTrace()); });
}

static void show(const Session &session, ArrayRef<Array> inputs, const Timings &timings,
                 const std::optional<Profile> &profile, bool asJson) {
  clearProgress();
  if (asJson) {
    json::Object report = toJson(session, inputs, timings);
    if (profile)
      profile->addTo(report);
    printJson(llvm::outs(), std::move(report));
    return;
  }
  print(session, inputs, timings);
  if (profile)
    profile->print(llvm::outs());
}

static Error bench(const tensorc_model &model, const BenchCommand &command, Profiler *profiler) {
  Expected<Session> session = Session::create(model, command.threads, command.seed);
  if (!session)
    return prefixError(command.model, session.takeError());
  Expected<std::vector<Array>> inputs = makeInputs(*session, command);
  if (!inputs)
    return inputs.takeError();

  showProgress(command.model + ": measuring");
  Expected<Timings> timings = measure(*session, *inputs, command, profiler);
  if (!timings)
    return prefixError(command.model, timings.takeError());
  std::optional<Profile> profile;
  if (profiler) {
    profile = {profiler->getProfile(*inputs, timings->runs.size()), timings->getMean()};
    if (!command.trace.empty())
      if (Error error = writeTrace(*session, *inputs, *profiler, *profile, command.trace))
        return error;
    profile->peakFlops = measurePeakFlops(session->getInfo().threads);
  }
  show(*session, *inputs, *timings, profile, command.json);
  return Error::success();
}

ExitStatus tensorc::execute(const BenchCommand &command) {
  CompileFlags flags = command.flags;
  flags.dims.clear();
  if (isLibrary(command.model) && !flags.spell().empty())
    return reportLateFlag(flags);
  if (!command.profile && command.trace.empty()) {
    FailureOr<const tensorc_model *> model = openModel(command.model, flags);
    return failed(model) ? ExitStatus::Failure : toExitStatus(bench(**model, command, nullptr));
  }
  if (isLibrary(command.model))
    return reportUsage("a profile needs the model itself, to compile it with timers");
  if (llvm::sys::fs::equivalent(command.trace, command.model))
    return reportUsage(command.trace + ": the trace would replace the model");
  Compilation compilation(command.model, flags);
  if (failed(compilation.load()))
    return ExitStatus::Failure;
  Profiler profiler;
  FailureOr<const tensorc_model *> model = profiler.compile(compilation);
  return failed(model) ? ExitStatus::Failure : toExitStatus(bench(**model, command, &profiler));
}
