#include "cli/Zoo/Worker.h"

#include "cli/Data/Npy.h"
#include "cli/Driver/Compilation.h"
#include "cli/Driver/Reproducer.h"
#include "cli/Execute/Variants.h"
#include "cli/Text.h"
#include "cli/Zoo/DataSet.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <cstring>

using namespace tensorc;

static std::string getResultPath(StringRef folder) { return folder.str() + "/result.json"; }

std::string tensorc::getMismatchInputs(StringRef folder) { return folder.str() + "/inputs"; }

namespace {
class Worker {
public:
  Worker(const Case &found, const CaseSettings &settings, StringRef folder)
      : found(found), settings(settings), folder(folder) {}

  LogicalResult run();

private:
  Error record(const CaseResult &recorded) const;
  /// Leaves word of what is under way, in case this process never gets to say more.
  Error announce(const Twine &activity) const;
  /// The session for a data set, or with an empty path, for none. Failure has been printed.
  FailureOr<Session *> compile(Variants &variants, StringRef dataSet);
  Error runDataSet(Session &session, StringRef path);
  Error runWithoutData(Session &session);
  Expected<std::vector<Array>> runTimed(Session &session, ArrayRef<Array> inputs);
  Error keepInputs(ArrayRef<Array> inputs) const;

  const Case &found;
  const CaseSettings &settings;
  StringRef folder;
  CaseResult result{.status = Status::Unverified};
};
} // namespace

Error Worker::record(const CaseResult &recorded) const {
  return writeFile(getResultPath(folder), [&](raw_ostream &os) { os << toJSON(recorded); });
}

Error Worker::announce(const Twine &activity) const {
  return record({.message = activity.str(), .compileSeconds = result.compileSeconds});
}

/// The first inputs are timed: the best of a few runs, or just one if the model is slow.
Expected<std::vector<Array>> Worker::runTimed(Session &session, ArrayRef<Array> inputs) {
  constexpr int runLimit = 5;
  constexpr double budgetSeconds = 0.5;
  std::vector<Array> results;
  bool isTimed = !result.runSeconds;
  double spent = 0;
  for (int count = 0; count < (isTimed ? runLimit : 1) && spent < budgetSeconds; ++count) {
    session.resetState();
    Expected<double> seconds = session.run(inputs);
    if (!seconds)
      return seconds.takeError();
    if (count == 0)
      results = session.getResults();
    if (isTimed)
      result.runSeconds = std::min(*seconds, result.runSeconds.value_or(*seconds));
    spent += *seconds;
  }
  return results;
}

Error Worker::keepInputs(ArrayRef<Array> inputs) const {
  for (auto [index, input] : llvm::enumerate(inputs))
    if (!input.isContainer() && input.type != TENSORC_NONE)
      if (Error error = writeFile(formatv("{0}/{1}.npy", getMismatchInputs(folder), index),
                                  [&](raw_ostream &os) { printNpy(input, os); }))
        return error;
  return Error::success();
}

Error Worker::runDataSet(Session &session, StringRef path) {
  StringRef name = llvm::sys::path::filename(path);
  if (Error error = announce("running " + name))
    return error;
  Expected<DataSet> data = readDataSet(path, session.getModel());
  if (!data)
    return data.takeError();
  Expected<std::vector<Array>> results = runTimed(session, data->inputs);
  if (!results)
    return prefixError(name, results.takeError());
  ++result.dataSetCount;

  for (auto [index, actual] : llvm::enumerate(*results)) {
    const std::optional<Array> &expected = data->expected[index];
    if (!expected) {
      if (result.message.empty())
        result.message = formatv("{0} has no value for output '{1}'", name, actual.name);
      continue;
    }
    Comparison comparison =
        compare(actual, *expected, {settings.rtol, settings.atol, settings.cosine});
    if (comparison.worst && (!result.worst || comparison.worst->share > result.worst->share)) {
      result.worst = comparison.worst;
      result.worst->dataSet = name;
    }
    if (result.status == Status::Mismatch)
      continue;
    result.status = comparison.mismatch.empty() ? Status::Pass : Status::Mismatch;
    if (result.status == Status::Mismatch) {
      result.message = formatv("{0}: {1}", name, comparison.mismatch);
      if (Error error = keepInputs(data->inputs))
        return error;
    }
  }
  return Error::success();
}

Error Worker::runWithoutData(Session &session) {
  if (Error error = announce("running on seeded inputs"))
    return error;
  auto inputs = completeInputs(session, PortValues(getInputs(session.getModel()), "input"), {});
  if (Error error = inputs ? runTimed(session, *inputs).takeError() : inputs.takeError())
    return prefixError("on seeded inputs", std::move(error));
  result.message = "no data; ran on seeded inputs (" + formatArrays(*inputs) + ")";
  return Error::success();
}

FailureOr<Session *> Worker::compile(Variants &variants, StringRef dataSet) {
  if (failed(reportError(announce("compiling"))))
    return failure();
  auto readInputs = [&](const tensorc_model &model) -> Expected<std::vector<Array>> {
    Expected<DataSet> data = readDataSet(dataSet, model);
    if (!data)
      return data.takeError();
    return std::move(data->inputs);
  };
  auto start = std::chrono::steady_clock::now();
  FailureOr<Session *> session = dataSet.empty() ? variants.open() : variants.select(readInputs);
  if (succeeded(session) && !result.compileSeconds)
    result.compileSeconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return session;
}

LogicalResult Worker::run() {
  if (found.path.empty())
    return reportError("there are data sets here, but no model");
  if (failed(reportError(announce("compiling"))))
    return failure();
  Variants variants(found.path, settings.flags, settings.threads, /*seed=*/0);
  if (found.dataSets.empty())
    if (FailureOr<Session *> session = compile(variants, "");
        failed(session) || failed(reportError(runWithoutData(**session))))
      return failure();
  for (const std::string &path : found.dataSets)
    if (FailureOr<Session *> session = compile(variants, path);
        failed(session) || failed(reportError(runDataSet(**session, path))))
      return failure();
  return reportError(record(result));
}

LogicalResult tensorc::checkCase(const Case &found, const CaseSettings &settings,
                                 StringRef folder) {
  keepReproducersIn(llvm::sys::path::parent_path(folder));
  return Worker(found, settings, folder).run();
}

/// The errors in a log and what follows them, without the path that the case's name stands for.
static std::string extractErrors(StringRef log, StringRef modelPath) {
  std::string folder = llvm::sys::path::parent_path(modelPath).str() + "/";
  SmallVector<StringRef> lines;
  for (StringRef line : llvm::split(log.rtrim(), '\n')) {
    if (!line.consume_front("error: ") && lines.empty())
      continue;
    if (!line.consume_front(modelPath.str() + ": ") && folder != "/")
      line.consume_front(folder);
    lines.push_back(line);
  }
  return llvm::join(lines, "\n");
}

CaseResult tensorc::readResult(const Case &found, const ProcessPool::Outcome &outcome) {
  CaseResult result;
  if (auto text = llvm::expectedToOptional(readTextFile(getResultPath(outcome.folder->getPath()))))
    result = llvm::expectedToOptional(llvm::json::parse<CaseResult>(*text)).value_or(result);
  result.name = found.name;
  result.totalSeconds = outcome.seconds;
  if (outcome.isSuccess())
    return result;

  result.isInternalError = outcome.exitStatus == static_cast<int>(ExitStatus::InternalError);
  std::string during = result.message.empty() ? "" : " while " + result.message;
  std::string errors = extractErrors(outcome.log, found.path);
  if (outcome.isTimedOut) {
    result.status = Status::Timeout;
    result.message = "stopped after " + formatSeconds(outcome.seconds) + during;
  } else if (outcome.signal != 0 || result.isInternalError) {
    result.status = Status::Crash;
    result.message = outcome.signal != 0 ? strsignal(outcome.signal) + during : errors;
    result.log = StringRef(outcome.log).take_front(16384);
  } else {
    bool isUnsupported = !result.compileSeconds && (StringRef(errors).contains("unsupported") ||
                                                    StringRef(errors).contains("not supported"));
    result.status = isUnsupported ? Status::Unsupported : Status::Error;
    result.message = errors;
  }
  return result;
}
