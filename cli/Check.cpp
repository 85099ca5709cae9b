// tensorc check

#include "cli/CommandLine.h"
#include "cli/Data/Archive.h"
#include "cli/Execute/Remote.h"
#include "cli/Zoo/Bisect.h"
#include "cli/Zoo/Judge.h"
#include "cli/Zoo/Manifest.h"
#include "cli/Zoo/Reports.h"
#include "frontends/Onnx/Importer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Threading.h"

#include <list>

using namespace tensorc;

namespace {
/// Takes cases through their jobs (unpack, check, bisect), and shows results in the cases' order.
class ZooRun {
public:
  ZooRun(const CheckCommand &command, Manifest &manifest, const Judge &judge, ResultTable &table)
      : command(command), manifest(manifest), judge(judge), table(table), pool(command.jobs) {}

  Expected<std::vector<CaseResult>> run(ArrayRef<Case> cases);

private:
  struct Entry {
    Case found;
    /// Of its folders under `--dump-dir` and `--bisect-dir`.
    std::string fileName;
    CaseSettings settings;
    /// Holds the files of a case that came from an archive.
    std::shared_ptr<TemporaryFolder> unpacked;
    std::optional<CaseResult> result;
  };
  using Slot = std::list<Entry>::iterator;

  /// Puts cases before `next`, and their jobs ahead of all others, so that few archives are
  /// unpacked at a time.
  void schedule(ArrayRef<Case> cases, Slot next, const std::shared_ptr<TemporaryFolder> &unpacked);
  CaseSettings getSettings(const Case &found, const std::string &fileName);
  ProcessPool::Job makeCheckJob(Slot slot);
  ProcessPool::Job makeUnpackJob(Slot slot);
  ProcessPool::Job makeBisectJob(Slot slot, CaseResult result,
                                 std::shared_ptr<TemporaryFolder> data);
  void finishUnpacking(Slot slot, const ProcessPool::Outcome &outcome);
  void showFinished();

  const CheckCommand &command;
  Manifest &manifest;
  const Judge &judge;
  ResultTable &table;
  ProcessPool pool;
  FileNames fileNames;
  /// The cases that have not been shown yet.
  std::list<Entry> entries;
  std::vector<CaseResult> results;
};
} // namespace

CaseSettings ZooRun::getSettings(const Case &found, const std::string &fileName) {
  CaseSettings settings = manifest.apply(found.name, command.settings);
  if (settings.threads == 0 && command.jobs > 1)
    settings.threads =
        std::max(1U, llvm::hardware_concurrency().compute_thread_count() / command.jobs);
  if (!settings.flags.dumpDir.empty())
    settings.flags.dumpDir += "/" + fileName;
  return settings;
}

void ZooRun::schedule(ArrayRef<Case> cases, Slot next,
                      const std::shared_ptr<TemporaryFolder> &unpacked) {
  for (const Case &found : cases) {
    // The cases in an archive name their own folders, one of which may have the archive's name.
    std::string fileName = isArchiveName(found.path) ? "" : fileNames.add(found.name);
    entries.insert(next, {found, fileName, getSettings(found, fileName), unpacked});
  }
  for (size_t count = cases.size(); count > 0; --count) {
    --next;
    if (next->settings.skip)
      next->result = {.name = next->found.name, .status = Status::Skipped};
    else
      pool.addFirst(isArchiveName(next->found.path) ? makeUnpackJob(next) : makeCheckJob(next));
  }
}

ProcessPool::Job ZooRun::makeCheckJob(Slot slot) {
  auto work = [slot](StringRef folder) { return checkCase(slot->found, slot->settings, folder); };
  auto finish = [this, slot](const ProcessPool::Outcome &outcome) {
    if (slot->settings.flags.remarks || slot->settings.flags.timing) {
      clearProgress();
      llvm::errs() << outcome.log;
    }
    CaseResult result = readResult(slot->found, outcome);
    if (command.bisect && result.status == Status::Mismatch)
      pool.addFirst(makeBisectJob(slot, std::move(result), outcome.folder));
    else
      slot->result = std::move(result);
    showFinished();
  };
  return {slot->found.name, slot->settings.timeoutSeconds, work, finish};
}

ProcessPool::Job ZooRun::makeBisectJob(Slot slot, CaseResult result,
                                       std::shared_ptr<TemporaryFolder> data) {
  auto work = [this, slot, data = std::move(data)](StringRef folder) {
    return bisect(slot->found, slot->settings, getMismatchInputs(data->getPath()),
                  command.bisectDir + "/" + slot->fileName, folder);
  };
  auto finish = [this, slot, result = std::move(result)](const ProcessPool::Outcome &outcome) {
    slot->result = result;
    slot->result->bisection = readBisection(outcome);
    showFinished();
  };
  constexpr double stepAllowance = 32; // Each step is a check of its own.
  return {slot->found.name + " (bisecting)", stepAllowance * slot->settings.timeoutSeconds, work,
          finish};
}

static std::string getUnpackedFolder(StringRef jobFolder) { return jobFolder.str() + "/unpacked"; }

ProcessPool::Job ZooRun::makeUnpackJob(Slot slot) {
  auto work = [slot](StringRef folder) {
    return reportError(unpackArchive(slot->found.path, getUnpackedFolder(folder)));
  };
  auto finish = [this, slot](const ProcessPool::Outcome &outcome) {
    finishUnpacking(slot, outcome);
    showFinished();
  };
  return {slot->found.name + " (unpacking)", slot->settings.timeoutSeconds, work, finish};
}

void ZooRun::finishUnpacking(Slot slot, const ProcessPool::Outcome &outcome) {
  if (!outcome.isSuccess()) {
    slot->result = readResult(slot->found, outcome);
    return;
  }
  auto cases = llvm::expectedToOptional(findCases(getUnpackedFolder(outcome.folder->getPath())))
                   .value_or(std::vector<Case>());
  // An archive that held itself would be unpacked for ever.
  llvm::erase_if(cases, [](const Case &inner) { return isArchiveName(inner.path); });
  if (cases.empty()) {
    slot->result = {.name = slot->found.name, .message = "the archive holds no model"};
    return;
  }
  for (Case &inner : cases)
    inner.name = slot->found.name + (cases.size() == 1 ? "" : "/" + inner.name);
  schedule(cases, entries.erase(slot), outcome.folder);
}

void ZooRun::showFinished() {
  for (; !entries.empty() && entries.front().result; entries.pop_front()) {
    results.push_back(std::move(*entries.front().result));
    judge.decide(results.back(), entries.front().settings);
    table.add(results.back());
  }
  for (Entry &entry : entries)
    if (entry.result)
      entry.unpacked.reset();
}

Expected<std::vector<CaseResult>> ZooRun::run(ArrayRef<Case> cases) {
  // Builds ONNX's schemas once, for every child to inherit.
  if (cases.size() > 1)
    listOnnxOps();
  schedule(cases, entries.end(), nullptr);
  showFinished();
  if (Error error = pool.run())
    return error;
  return std::move(results);
}

static Expected<std::vector<Case>> findShard(const CheckCommand &command) {
  Expected<std::vector<Case>> cases = findCases(command.paths);
  if (!cases)
    return cases;
  if (cases->empty())
    return makeError("no case was found in {0}: there is no model and no .tar.gz archive",
                     llvm::join(command.paths, ", "));
  std::vector<Case> shard;
  for (size_t index = command.shardIndex - 1; index < cases->size(); index += command.shardCount)
    shard.push_back(std::move((*cases)[index]));
  if (shard.empty())
    printMessage(MessageKind::Warning, "there are fewer cases than shards, and this one has none");
  return shard;
}

static Error writeReports(const CheckCommand &command, ArrayRef<CaseResult> results) {
  Error errors = Error::success();
  for (auto [path, print] :
       {std::pair(command.json, &printJsonReport), std::pair(command.junit, &printJunitReport),
        std::pair(command.html, &printHtmlReport)})
    if (!path.empty())
      errors = llvm::joinErrors(std::move(errors),
                                writeFile(path, [&](raw_ostream &os) { print(results, os); }));
  return errors;
}

ExitStatus tensorc::execute(const CheckCommand &command) {
  Expected<Manifest> manifest =
      command.manifest.empty() ? Manifest() : Manifest::read(command.manifest);
  if (!manifest)
    return toExitStatus(manifest.takeError());
  if (Error error = checkRunnable(command.settings.flags.triple))
    return toExitStatus(std::move(error));
  Expected<Judge> judge = Judge::create(command);
  if (!judge)
    return toExitStatus(judge.takeError());
  Expected<std::vector<Case>> cases = findShard(command);
  if (!cases)
    return toExitStatus(cases.takeError());

  // The table makes way for a report on standard output.
  bool isOutputTaken = command.json == "-" || command.junit == "-" || command.html == "-";
  raw_ostream &os = isOutputTaken ? llvm::errs() : llvm::outs();
  size_t nameWidth = 0;
  for (const Case &found : *cases)
    nameWidth = std::max(nameWidth, found.name.size());
  ResultTable table(os, nameWidth);
  auto results = ZooRun(command, *manifest, *judge, table).run(*cases);
  if (!results)
    return toExitStatus(results.takeError());
  os << "\n" << summarize(*results) << "\n";

  if (command.shardCount == 1) {
    manifest->warnOfUnusedLines();
    judge->warnOfMissingCases(*results);
  }
  LogicalResult written = reportError(writeReports(command, *results));
  if (llvm::any_of(*results, [](const CaseResult &result) {
        return result.isInternalError && isFailure(result.verdict);
      }))
    return ExitStatus::InternalError;
  return hasFailure(*results) ? ExitStatus::Failure : toExitStatus(written);
}
