// tensorc compile

#include "cli/CommandLine.h"
#include "cli/Driver/Compilation.h"
#include "cli/Execute/Drift.h"
#include "cli/Files.h"
#include "compiler/Dialect/Attributes.h"
#include "compiler/Emit/Format/ObjectFormat.h"
#include "compiler/Emit/Platform.h"
#include "llvm/Support/FileSystem.h"

using namespace tensorc;

namespace {
/// A value of `--emit`, and how a file of that kind is named. A shared library's name is its
/// platform's choice.
struct OutputFormat {
  StringLiteral name;
  StringLiteral prefix;
  StringLiteral ending;
  /// None for MLIR, which the back end does not write.
  std::optional<EmitKind> kind;

  bool isText() const { return !kind || kind == EmitKind::Asm || kind == EmitKind::Llvm; }
};
} // namespace

static constexpr OutputFormat formats[] = {
    {"shared", "lib", ".so", EmitKind::Shared}, {"static", "lib", ".a", EmitKind::Static},
    {"object", "", ".o", EmitKind::Object},     {"asm", "", ".s", EmitKind::Asm},
    {"static", "", ".lib", EmitKind::Static},   {"object", "", ".obj", EmitKind::Object},
    {"llvm", "", ".ll", EmitKind::Llvm},        {"mlir", "", ".mlir", std::nullopt}};

static const OutputFormat &chooseFormat(const CompileCommand &command) {
  for (const OutputFormat &format : formats)
    if (command.emit.empty() ? hasEnding(command.output, format.ending)
                             : command.emit == format.name)
      return format;
  return command.stopAfter.empty() ? ArrayRef(formats).front() : ArrayRef(formats).back();
}

/// The platform that an output such as `model.dll` asks for, unless `--target` has the say.
static const Platform *findImpliedPlatform(const CompileCommand &command) {
  auto makesOutput = [&](const Platform *platform) {
    return hasEnding(command.output, platform->format.traits.ending);
  };
  if (!command.flags.triple.empty() || makesOutput(&Platform::getHost()))
    return nullptr;
  auto makers = llvm::filter_to_vector(Platform::getAll(), makesOutput);
  return makers.empty() ? nullptr : makers.front();
}

static std::string makeFileName(const OutputFormat &format, StringRef name, StringRef stage,
                                const Platform *platform) {
  if (platform && format.kind == EmitKind::Shared)
    return (platform->format.traits.prefix + name + platform->format.traits.ending).str();
  return (format.prefix + name + (format.kind ? "" : "." + stage.str()) + format.ending).str();
}

ExitStatus tensorc::execute(const CompileCommand &command) {
  const OutputFormat &format = chooseFormat(command);
  if (format.kind && !command.stopAfter.empty())
    return reportUsage("--stop-after writes MLIR, but the output's kind is '" + format.name + "'");
  if (command.output == "-" && !format.isText())
    return reportUsage("-o - needs --stop-after, or --emit asm, llvm or mlir");

  // Text may have a target of its own.
  const Platform *implied = findImpliedPlatform(command);
  CompileFlags flags = command.flags;
  if (implied && !hasEnding(command.model, ".mlir"))
    flags.triple = implied->name;
  Compilation compilation(command.model, flags);
  if (failed(compilation.load()))
    return ExitStatus::Failure;
  const Platform *platform = Platform::find(readTarget(compilation.getModule()).triple);
  if (implied && platform && &implied->format != &platform->format)
    return reportUsage(command.output + ": the code is for " + platform->name + "; pass --target");

  std::string stage = command.stopAfter.empty() ? getLastStageName().str() : command.stopAfter;
  std::string name = command.name.empty() ? getModelName(command.model) : command.name;
  std::string path = command.output;
  if (path.empty() || path.ends_with('/') || llvm::sys::fs::is_directory(path)) {
    if (!path.empty() && !path.ends_with('/'))
      path += '/';
    path += makeFileName(format, toFileName(name), stage, platform);
  }
  if (llvm::sys::fs::equivalent(path, command.model))
    return reportUsage(path + ": the output would replace the model");

  if (failed(compilation.runThrough(stage)))
    return ExitStatus::Failure;
  if (failed(format.kind ? compilation.emit(path, *format.kind, name)
                         : compilation.writeMlir(path)))
    return ExitStatus::Failure;
  if (command.flags.quantize.empty() || format.isText())
    return ExitStatus::Success;
  bool isLoadable = format.kind == EmitKind::Shared && command.flags.triple.empty() &&
                    command.flags.cpus.empty() && isLibrary(path);
  return toExitStatus(
      reportDrift(command.model, command.flags, command.inputs, isLoadable ? path : ""));
}
