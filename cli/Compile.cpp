// tensorc compile

#include "cli/CommandLine.h"
#include "cli/Driver/Compilation.h"
#include "cli/Files.h"
#include "llvm/Support/FileSystem.h"

using namespace tensorc;

namespace {
/// A value of `--emit`, and how a file of that kind is named.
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
    {"llvm", "", ".ll", EmitKind::Llvm},        {"mlir", "", ".mlir", std::nullopt}};

static const OutputFormat &chooseFormat(const CompileCommand &command) {
  for (const OutputFormat &format : formats)
    if (command.emit.empty() ? hasEnding(command.output, format.ending)
                             : command.emit == format.name)
      return format;
  return command.stopAfter.empty() ? ArrayRef(formats).front() : ArrayRef(formats).back();
}

ExitStatus tensorc::execute(const CompileCommand &command) {
  const OutputFormat &format = chooseFormat(command);
  if (format.kind && !command.stopAfter.empty())
    return reportUsage("--stop-after writes MLIR, but the output's kind is '" + format.name + "'");
  if (command.output == "-" && !format.isText())
    return reportUsage("-o - needs --stop-after, or --emit asm, llvm or mlir");

  std::string stage = command.stopAfter.empty() ? getLastStageName().str() : command.stopAfter;
  std::string name = command.name.empty() ? getModelName(command.model) : command.name;
  std::string path = command.output;
  if (path.empty() || path.ends_with('/') || llvm::sys::fs::is_directory(path)) {
    if (!path.empty() && !path.ends_with('/'))
      path += '/';
    path += formatv("{0}{1}{2}{3}", format.prefix, toFileName(name), format.kind ? "" : "." + stage,
                    format.ending);
  }
  if (llvm::sys::fs::equivalent(path, command.model))
    return reportUsage(path + ": the output would replace the model");

  Compilation compilation(command.model, command.flags);
  if (failed(compilation.load()) || failed(compilation.runThrough(stage)))
    return ExitStatus::Failure;
  return toExitStatus(format.kind ? compilation.emit(path, *format.kind, name)
                                  : compilation.writeMlir(path));
}
