#include "cli/Execute/Drift.h"

#include "cli/Execute/Inputs.h"
#include "cli/Zoo/Compare.h"
#include "llvm/Support/Format.h"

using namespace tensorc;

static std::string describeDrift(const Array &actual, const Array &exact) {
  if (actual.shape != exact.shape)
    return formatv("its shape changed from {0} to {1}", formatList(exact.shape),
                   formatList(actual.shape));
  Comparison comparison = compare(actual, exact, {.atol = 1});
  if (!comparison.worst || comparison.worst->error == 0)
    return "it did not move";
  if (!isFloat(actual.type))
    return formatv("at {0}, it went from {1} to {2}", formatList(comparison.worst->index),
                   comparison.worst->expected, comparison.worst->actual);
  return formatv("cosine {0:F5}, largest change {1}", getCosine(actual, exact),
                 llvm::format("%.3g", comparison.worst->error));
}

static Error printDrift(const tensorc_model &exact, const tensorc_model &quantized,
                        PortValues given) {
  Expected<Session> before = Session::create(exact, /*threads=*/0, /*seed=*/0);
  if (!before)
    return before.takeError();
  Expected<Session> after = Session::create(quantized, /*threads=*/0, /*seed=*/0);
  if (!after)
    return after.takeError();
  StringRef origin = given.isEmpty() ? "seeded" : "given";
  Expected<std::vector<Array>> inputs = completeInputs(*before, std::move(given), {});
  if (!inputs)
    return inputs.takeError();
  for (Session *session : {&*before, &*after})
    if (Error error = session->run(*inputs).takeError())
      return error;

  // A decoder has a hundred outputs, which are mostly its cache.
  constexpr size_t shownOutputs = 4;
  std::vector<Array> expected = before->getResults(), actual = after->getResults();
  for (auto [result, reference] : llvm::zip(ArrayRef(actual).take_front(shownOutputs), expected))
    printMessage(MessageKind::Note,
                 formatv("output '{0}' on {1} inputs, against the unquantised model: {2}",
                         result.name, origin, describeDrift(result, reference)));
  return Error::success();
}

LogicalResult tensorc::reportDrift(StringRef model, CompileFlags flags,
                                   ArrayRef<std::string> inputFlags, StringRef library) {
  flags.triple.clear();
  flags.cpus.clear();
  flags.dumpDir.clear();
  flags.dumpPasses = flags.remarks = flags.timing = false;
  FailureOr<const tensorc_model *> quantized = openModel(library.empty() ? model : library, flags);
  flags.quantize.clear();
  FailureOr<const tensorc_model *> exact = failed(quantized) ? quantized : openModel(model, flags);
  if (failed(exact))
    return failure();
  Expected<PortValues> given = readInputFlags(getInputs(**exact), inputFlags, {});
  if (!given)
    return reportError(given.takeError());
  Error error = printDrift(**exact, **quantized, std::move(*given));
  if (!error || !inputFlags.empty())
    return reportError(std::move(error));
  printMessage(MessageKind::Warning,
               "the effect of --quantize was not measured, as seeded inputs fail: " +
                   toString(std::move(error)) + "; give real ones with --input");
  return success();
}
