#include "cli/Zoo/Bisect.h"

#include "cli/Driver/Frontends.h"
#include "cli/Text.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace tensorc;
namespace json = llvm::json;

static constexpr std::pair<const char *, const char *> scripts[] = {
    {
        "find_node.py",
#include "cli/Zoo/bisect/find_node.py.inc"
    },
    {
        "onnx_reference.py",
#include "cli/Zoo/bisect/onnx_reference.py.inc"
    },
    {
        "openvino_reference.py",
#include "cli/Zoo/bisect/openvino_reference.py.inc"
    },
    {
        "reference.py",
#include "cli/Zoo/bisect/reference.py.inc"
    },
};

static std::string getFindingsPath(StringRef folder) { return folder.str() + "/findings.json"; }

/// The first Python that has the `modules`: the user's choice, the one on the path, the
/// one that this program was installed beside, or that of the checkout it was built in.
static std::optional<std::string> findPython(StringRef self, ArrayRef<StringRef> modules) {
  std::vector<std::string> candidates;
  if (std::optional<std::string> chosen = llvm::sys::Process::GetEnv("TENSORC_PYTHON")) {
    candidates = {*chosen};
  } else {
    std::string folder = llvm::sys::path::parent_path(self).str();
    candidates = {"python3", folder + "/python3", folder + "/../../.venv/bin/python"};
  }
  StringRef probe = "import importlib.util as u, sys;"
                    "sys.exit(not all(map(u.find_spec, sys.argv[1].split())))";
  for (const std::string &candidate : candidates)
    if (auto path = llvm::sys::findProgramByName(candidate))
      if (llvm::sys::ExecuteAndWait(*path, {*path, "-c", probe, llvm::join(modules, " ")}) == 0)
        return *path;
  return std::nullopt;
}

LogicalResult tensorc::bisect(const Case &found, const CaseSettings &settings, StringRef inputs,
                              StringRef reproducer, StringRef folder) {
  const CompileFlags &flags = settings.flags;
  bool isOnnx = getModelFormat(found.path) == ModelFormat::Onnx;
  if (!isOnnx && getModelFormat(found.path) != ModelFormat::OpenVino)
    return reportError("it takes only ONNX and OpenVINO models");
  if (!flags.batch.empty() || !flags.vmaps.empty())
    return reportError("the reference has nothing like --batch or --vmap to compare with");
  std::string self = llvm::sys::fs::getMainExecutable(nullptr, nullptr);
  auto modules =
      isOnnx ? SmallVector<StringRef>{"onnx", "onnxruntime"} : SmallVector<StringRef>{"openvino"};
  std::optional<std::string> python = findPython(self, modules);
  if (!python)
    return reportError("it needs a Python with " + llvm::join(modules, " and ") +
                       "; TENSORC_PYTHON may name one");

  // A part of the model has other inputs, to which the flags about shapes do not apply.
  CompileFlags codeFlags{.triple = flags.triple,
                         .cpus = flags.cpus,
                         .quantize = flags.quantize,
                         .precision = flags.precision,
                         .strictMath = flags.strictMath,
                         .noRaise = flags.noRaise};
  json::Object request{{"tensorc", self},
                       {"model", toJson(found.path)},
                       {"is_onnx", isOnnx},
                       {"inputs", inputs},
                       {"outputs", flags.outputs},
                       {"pin_shapes", !flags.dims.empty() || !flags.shapes.empty()},
                       {"flags", codeFlags.spell()},
                       {"rtol", settings.rtol},
                       {"atol", settings.atol},
                       {"timeout", settings.timeoutSeconds},
                       {"reproducer", toJson(reproducer)},
                       {"findings", getFindingsPath(folder)}};
  std::string path = folder.str() + "/find_node.py";
  for (auto [name, text] : scripts)
    if (failed(reportError(
            writeFile(folder.str() + "/" + name, [&](raw_ostream &os) { os << text; }))))
      return failure();
  std::string argument = formatv("{0}", json::Value(std::move(request)));
  return success(llvm::sys::ExecuteAndWait(*python, {*python, path, argument}) == 0);
}

Bisection tensorc::readBisection(const ProcessPool::Outcome &outcome) {
  if (auto text =
          llvm::expectedToOptional(readTextFile(getFindingsPath(outcome.folder->getPath()))))
    if (auto findings = llvm::expectedToOptional(json::parse<Bisection>(*text)))
      return *findings;
  StringRef log = StringRef(outcome.log).rtrim();
  StringRef cause = log.substr(log.rfind('\n') + 1);
  cause.consume_front("error: ");
  return {.message = "cannot bisect: " + (outcome.isTimedOut ? "it took too long" : cause.str())};
}
