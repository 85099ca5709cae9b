#include "cli/Driver/ScheduleFile.h"

#include "cli/Files.h"
#include "cli/Text.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace tensorc;
namespace json = llvm::json;

namespace {
struct Entry {
  std::string name, fingerprint, schedule;
  std::vector<std::optional<std::string>> gemms;
};

struct Contents {
  int64_t version = 0;
  std::string cpu, features;
  std::vector<Entry> kernels;
};

bool fromJSON(const json::Value &value, Entry &entry, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("name", entry.name) && fields.map("fingerprint", entry.fingerprint) &&
         fields.map("schedule", entry.schedule) && fields.map("gemms", entry.gemms);
}

bool fromJSON(const json::Value &value, Contents &file, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("format_version", file.version) && fields.map("cpu", file.cpu) &&
         fields.map("features", file.features) && fields.map("kernels", file.kernels);
}
} // namespace

Error tensorc::writeSchedules(StringRef path, ModuleOp module, const Schedules &schedules) {
  json::Array kernels;
  for (auto [kernel, chosen] : schedules) {
    json::Array gemms;
    for (GemmAttr gemm : chosen.gemms)
      gemms.push_back(gemm ? json::Value(debugString(gemm)) : nullptr);
    kernels.push_back(json::Object{{"name", kernel.getName()},
                                   {"fingerprint", getFingerprint(kernel)},
                                   {"schedule", debugString(chosen.schedule)},
                                   {"gemms", std::move(gemms)}});
  }
  Target target = readTarget(module);
  return writeFile(path, [&](raw_ostream &os) {
    printJson(os, json::Object{{"format_version", 1},
                               {"cpu", target.cpu},
                               {"features", target.features},
                               {"kernels", std::move(kernels)}});
  });
}

template <typename Attr>
static Error parseInto(Attr &attribute, StringRef text, MLIRContext *context) {
  std::string cause = "it is no #tensorc." + Attr::getMnemonic().str();
  ScopedDiagnosticHandler capture(context, [&](Diagnostic &error) { cause = error.str(); });
  attribute = dyn_cast_or_null<Attr>(parseAttribute(text, context));
  return attribute ? Error::success() : makeError("cannot read '{0}': {1}", text, cause);
}

static Error apply(const Entry &entry, func::FuncOp kernel) {
  KernelSchedule chosen = KernelSchedule::read(kernel);
  if (chosen.gemms.size() != entry.gemms.size())
    return makeError("'gemms' needs {0} entries", chosen.gemms.size());
  if (Error error = parseInto(chosen.schedule, entry.schedule, kernel.getContext()))
    return error;
  for (auto [gemm, text] : llvm::zip(chosen.gemms, entry.gemms)) {
    gemm = {};
    if (Error error = text ? parseInto(gemm, *text, kernel.getContext()) : Error::success())
      return error;
  }
  chosen.write(kernel);
  return Error::success();
}

static Error apply(const Contents &file, ModuleOp module, StringRef path) {
  llvm::StringMap<func::FuncOp> kernels;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    if (function->hasAttr(kernelName))
      kernels[getFingerprint(function)] = function;
  size_t unused = 0;
  for (const Entry &entry : file.kernels) {
    func::FuncOp kernel = kernels.lookup(entry.fingerprint);
    if (!kernel)
      ++unused;
    else if (Error error = apply(entry, kernel))
      return prefixError(entry.name, std::move(error));
  }
  if (unused > 0)
    printMessage(MessageKind::Warning,
                 formatv("{0}: no kernel matches {1} of {2}; tune again if the model, its flags or "
                         "tensorc have changed",
                         path, unused, formatPlural(file.kernels.size(), "schedule")));
  return Error::success();
}

Error tensorc::applySchedules(StringRef path, ArrayRef<ModuleOp> modules) {
  Expected<std::string> text = readTextFile(path);
  if (!text)
    return text.takeError();
  Expected<Contents> file = json::parse<Contents>(*text, "schedules");
  if (!file)
    return prefixError(path + ": not a file of `tensorc tune`", file.takeError());
  if (file->version != 1)
    return makeError("{0}: this release cannot read format {1}", path, file->version);
  const ModuleOp *tuned = llvm::find_if(modules, [&](ModuleOp module) {
    Target target = readTarget(module);
    return target.cpu == file->cpu && target.features == file->features;
  });
  if (tuned != modules.end())
    return prefixError(path, apply(*file, *tuned, path));
  printMessage(MessageKind::Warning,
               formatv("{0}: not used, since it was tuned for another CPU, {1}; `tune` takes --cpu",
                       path, file->cpu));
  return Error::success();
}
