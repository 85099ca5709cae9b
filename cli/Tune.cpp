// tensorc tune
//
// A round compiles the model with a candidate in every hot kernel at once, and runs that in turns
// with the untuned model, so that drift in the machine's speed hits both alike. A kernel goes on
// from its best schedule so far. A last round measures the winners again, and drops the lucky ones.

#include "cli/CommandLine.h"
#include "cli/Driver/Compilation.h"
#include "cli/Driver/ScheduleFile.h"
#include "cli/Execute/Inputs.h"
#include "cli/Execute/Profiler.h"
#include "cli/Files.h"
#include "cli/Text.h"
#include "compiler/Tile/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FileSystem.h"

using namespace tensorc;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// A kernel with less of the run than this is left alone.
static constexpr double leastShare = 0.005;
/// A candidate must take less than this of the time that it competes with.
static constexpr double clearGain = 0.98;
static constexpr size_t leastTurns = 5;
static constexpr double leastRoundSeconds = 0.3;

namespace {
/// The model compiled with timers, and ready to run.
class Contestant {
public:
  Contestant(const TuneCommand &command, const CompileFlags &flags)
      : command(command), compilation(command.model, flags) {}
  Contestant(const Contestant &) = delete;
  ~Contestant() {
    session.reset();
    if (model)
      unloadLibrary(*model);
  }

  LogicalResult prepare() {
    if (failed(compilation.load()))
      return failure();
    FailureOr<const tensorc_model *> compiled = profiler.compile(compilation);
    if (failed(compiled))
      return failure();
    model = *compiled;
    Expected<Session> created = Session::create(*model, command.threads, command.seed);
    if (!created)
      return reportError(prefixError(command.model, created.takeError()));
    session = std::move(*created);
    return success();
  }

  /// Runs twice, since the other contestant has taken the caches. Gives each kernel's seconds.
  Expected<llvm::StringMap<double>> time(ArrayRef<Array> inputs) {
    for (int run = 0; run < 2; ++run) {
      session->resetState();
      profiler.reset();
      if (Expected<double> seconds = session->run(inputs); !seconds)
        return prefixError(command.model, seconds.takeError());
    }
    return profiler.getSecondsByKernel();
  }

  const TuneCommand &command;
  Compilation compilation;
  Profiler profiler;
  const tensorc_model *model = nullptr;
  std::optional<Session> session;
};

struct HotKernel {
  KernelCalls source;
  double seconds;
  KernelSchedule best;
  /// The time of `best`, as a share of the untuned time.
  double ratio = 1;
  SmallVector<KernelSchedule, 0> tried;
};

class Tuner {
public:
  Tuner(const TuneCommand &command, const CompileFlags &flags, StringRef scratch)
      : command(command), flags(flags), untuned(command, flags) {
    this->flags.schedules = (scratch + "/round.json").str();
  }
  LogicalResult run(StringRef path);

private:
  LogicalResult findHotKernels();
  Schedules takeCandidates();
  /// The time of each candidate, as a share of the untuned time.
  FailureOr<llvm::StringMap<double>> compare(const Schedules &candidates);
  LogicalResult search();
  FailureOr<Schedules> confirmWinners();
  void report(StringRef path) const;
  double getElapsed() const { return Seconds(Clock::now() - start).count(); }

  const TuneCommand &command;
  CompileFlags flags;
  Clock::time_point start = Clock::now();
  Contestant untuned;
  std::vector<Array> inputs;
  /// The kernels on tensors, with their usual schedules.
  OwningOpRef<ModuleOp> scheduled;
  std::vector<HotKernel> kernels;
  double totalSeconds = 0;
  size_t rounds = 0;
  bool isExhausted = false;
};
} // namespace

LogicalResult Tuner::findHotKernels() {
  TuneCommand sizing = command;
  if (command.pinsDims)
    sizing.flags.dims.clear();
  Expected<std::vector<Array>> made = makeInputs(*untuned.session, sizing);
  if (!made)
    return reportError(made.takeError());
  inputs = std::move(*made);
  Expected<llvm::StringMap<double>> seconds = untuned.time(inputs);
  if (!seconds)
    return reportError(seconds.takeError());
  scheduled = untuned.profiler.getFusedModule().clone();
  PassManager passes = PassManager::on<ModuleOp>(scheduled->getContext());
  passes.addPass(createChooseSchedulesPass());
  if (failed(passes.run(*scheduled)))
    return failure();
  for (const auto &entry : *seconds)
    totalSeconds += entry.second;
  for (KernelCalls &source : findKernels(*scheduled))
    if (double own = seconds->lookup(source.function.getName()); own > leastShare * totalSeconds) {
      KernelSchedule usual = KernelSchedule::read(source.function);
      kernels.push_back({.source = source, .seconds = own, .best = usual, .tried = {usual}});
    }
  llvm::sort(kernels, [](const HotKernel &a, const HotKernel &b) { return a.seconds > b.seconds; });
  return success();
}

Schedules Tuner::takeCandidates() {
  Schedules candidates;
  for (HotKernel &kernel : kernels)
    for (const KernelSchedule &candidate :
         listCandidates(kernel.source, kernel.best, untuned.session->getInfo().threads > 1))
      if (!llvm::is_contained(kernel.tried, candidate)) {
        candidates.emplace_back(kernel.source.function, kernel.tried.emplace_back(candidate));
        break;
      }
  return candidates;
}

FailureOr<llvm::StringMap<double>> Tuner::compare(const Schedules &candidates) {
  setProgressShare(getElapsed() / std::max(command.seconds, getElapsed()));
  Contestant tuned(command, flags);
  if (failed(reportError(writeSchedules(flags.schedules, *scheduled, candidates))) ||
      failed(tuned.prepare()))
    return failure();
  showProgress(formatv("{0}: timing round {1}", command.model, ++rounds));
  llvm::StringMap<std::vector<double>> samples;
  double end = getElapsed() + leastRoundSeconds;
  for (size_t turn = 0; turn < leastTurns || getElapsed() < end; ++turn) {
    Expected<llvm::StringMap<double>> before = untuned.time(inputs);
    Expected<llvm::StringMap<double>> after = before ? tuned.time(inputs) : before.takeError();
    if (!after)
      return reportError(after.takeError());
    for (const auto &[name, seconds] : *before)
      samples[name].push_back(seconds > 0 ? after->lookup(name) / seconds : 1);
  }
  llvm::StringMap<double> medians;
  for (auto &[name, ratios] : samples) {
    llvm::sort(ratios);
    medians[name] = ratios[ratios.size() / 2];
  }
  return medians;
}

LogicalResult Tuner::search() {
  // The first round always runs. Another one must leave time for that which confirms the winners.
  for (double roundSeconds = 0; rounds == 0 || getElapsed() + 2 * roundSeconds < command.seconds;) {
    double roundStart = getElapsed();
    Schedules candidates = takeCandidates();
    isExhausted = candidates.empty();
    if (isExhausted)
      break;
    FailureOr<llvm::StringMap<double>> ratios = compare(candidates);
    if (failed(ratios))
      return failure();
    for (auto &[function, candidate] : candidates) {
      HotKernel &kernel = *llvm::find_if(
          kernels, [&](const HotKernel &hot) { return hot.source.function == function; });
      if (double ratio = ratios->lookup(function.getName()); ratio < clearGain * kernel.ratio) {
        kernel.best = candidate;
        kernel.ratio = ratio;
      }
    }
    roundSeconds = getElapsed() - roundStart;
  }
  return success();
}

FailureOr<Schedules> Tuner::confirmWinners() {
  auto getWinners = [&] {
    Schedules winners;
    for (const HotKernel &kernel : kernels)
      if (kernel.ratio < clearGain)
        winners.emplace_back(kernel.source.function, kernel.best);
    return winners;
  };
  if (getWinners().empty())
    return Schedules();
  FailureOr<llvm::StringMap<double>> ratios = compare(getWinners());
  if (failed(ratios))
    return failure();
  for (HotKernel &kernel : kernels)
    if (kernel.ratio < clearGain)
      kernel.ratio = ratios->lookup(kernel.source.function.getName());
  return getWinners();
}

void Tuner::report(StringRef path) const {
  std::vector<std::vector<std::string>> rows = {{"KERNEL", "TRIED", "BEFORE", "AFTER", "SPEED-UP"}};
  auto addRow = [&](StringRef name, size_t tried, double before, double after) {
    rows.push_back({name.str(), std::to_string(tried), formatSeconds(before), formatSeconds(after),
                    formatv("{0:f2}x", after > 0 ? before / after : 1)});
  };
  double saved = 0;
  size_t tried = 0;
  for (HotKernel kernel : kernels) {
    tried += kernel.tried.size() - 1;
    if (kernel.ratio >= clearGain)
      continue;
    addRow(kernel.source.function.getName(), kernel.tried.size() - 1, kernel.seconds,
           kernel.seconds * kernel.ratio);
    saved += kernel.seconds * (1 - kernel.ratio);
  }
  size_t winners = rows.size() - 1;
  addRow("all kernels", tried, totalSeconds, totalSeconds - saved);
  llvm::outs() << "Tuned for " << escapeControls(formatArrays(inputs)) << ", on "
               << formatPlural(untuned.session->getInfo().threads, "thread") << ".\n\n";
  printTable(llvm::outs(), "lrrrr", rows);
  llvm::outs() << formatv("\nWrote {0} to {1}, for --schedules.{2}\n",
                          formatPlural(winners, "schedule"), escapeControls(path),
                          isExhausted ? "" : " More --seconds would try more.");
}

LogicalResult Tuner::run(StringRef path) {
  setProgressShare(0);
  if (failed(untuned.prepare()) || failed(findHotKernels()) || failed(search()))
    return failure();
  FailureOr<Schedules> winners = confirmWinners();
  clearProgress();
  if (failed(winners) || failed(reportError(writeSchedules(path, *scheduled, *winners))))
    return failure();
  if (path != "-")
    report(path);
  return success();
}

ExitStatus tensorc::execute(const TuneCommand &command) {
  if (isLibrary(command.model))
    return reportUsage("tune needs the model itself, to compile it with other schedules");
  if (command.flags.cpus.size() > 1 || llvm::is_contained(command.flags.cpus, "all"))
    return reportUsage("tune takes one CPU at a time");
  std::string path = command.output.empty()
                         ? toFileName(getModelName(command.model)) + ".schedules.json"
                         : command.output;
  if (llvm::sys::fs::equivalent(path, command.model))
    return reportUsage(path + ": the output would replace the model");
  Expected<TemporaryFolder> scratch = TemporaryFolder::create();
  if (!scratch)
    return toExitStatus(scratch.takeError());
  CompileFlags flags = command.flags;
  if (!command.pinsDims)
    flags.dims.clear();
  return failed(Tuner(command, flags, scratch->getPath()).run(path)) ? ExitStatus::Failure
                                                                     : ExitStatus::Success;
}
