#include "cli/Driver/Frontends.h"

#include "cli/Driver/MappingFlags.h"
#include "cli/Driver/MlirInput.h"
#include "cli/Driver/ShapeFlags.h"
#include "cli/Files.h"
#include "compiler/Support/Constants.h"
#include "frontends/Onnx/Importer.h"
#include "frontends/Onnx/Summary.h"
#include "frontends/OpenVino/Importer.h"
#include "llvm/Support/FileSystem.h"

using namespace tensorc;

std::optional<ModelFormat> tensorc::getModelFormat(StringRef path) {
  if (hasEnding(path, ".onnx") || hasEnding(path, ".onnxtxt"))
    return ModelFormat::Onnx;
  if (hasEnding(path, ".xml"))
    return ModelFormat::OpenVino;
  if (hasEnding(path, ".mlir"))
    return ModelFormat::Mlir;
  return std::nullopt;
}

static Expected<ImportOptions> getImportOptions(const CompileFlags &flags) {
  ImportOptions options{
      .outputs = flags.outputs, .isStateful = flags.stateful, .keepsLastLogits = flags.lastLogits};
  for (const std::string &dim : flags.dims)
    if (Error error = parseDimFlag(dim, options))
      return error;
  for (const std::string &shape : flags.shapes)
    if (Error error = parseShapeFlag(shape, options))
      return error;
  return options;
}

static OwningOpRef<ModuleOp> runFrontend(ModelFolder &folder, MLIRContext &context,
                                         const ImportOptions &options) {
  auto refuse = [&](const Twine &why) {
    emitError(UnknownLoc::get(&context)) << why;
    return nullptr;
  };
  StringRef path = folder.getModelPath();
  if (llvm::sys::fs::is_directory(path))
    return refuse("this is a folder, not a model's file");
  std::optional<ModelFormat> format = getModelFormat(path);
  if (!format)
    return refuse("a model's name must end in .onnx, .onnxtxt, .xml or .mlir");

  if (format != ModelFormat::Onnx && (options.isStateful || options.keepsLastLogits))
    return refuse("--stateful and --last-logits need an ONNX model");

  switch (*format) {
  case ModelFormat::Onnx:
    return importOnnx(folder, context, options);
  case ModelFormat::OpenVino:
    return importOpenVino(folder, context, options);
  case ModelFormat::Mlir:
    if (!options.dims.empty() || !options.shapes.empty() || !options.outputs.empty())
      return refuse("--dim, --shape and --output act during import, so not on MLIR");
    return readMlir(folder, context);
  }
  llvm_unreachable("unknown format");
}

OwningOpRef<ModuleOp> tensorc::importModel(ModelFolder &folder, MLIRContext &context,
                                           const CompileFlags &flags) {
  ImportOptions options;
  std::vector<Mapping> mappings;
  Error error = getImportOptions(flags).moveInto(options);
  if (error || (error = getMappings(flags, options).moveInto(mappings))) {
    emitError(UnknownLoc::get(&context)) << llvm::toString(std::move(error));
    return nullptr;
  }
  options.isMapped = !mappings.empty();
  OwningOpRef<ModuleOp> module = runFrontend(folder, context, options);
  if (!module || mappings.empty())
    return module;
  if (auto stage = (*module)->getAttrOfType<StringAttr>(stageName); stage && stage != "import") {
    emitError(module->getLoc()) << "--batch and --vmap come too late: this text is past the '"
                                << stage.strref() << "' stage";
    return nullptr;
  }
  for (const Mapping &mapping : mappings)
    if (failed(mapModel(*module, mapping)))
      return nullptr;
  return module;
}

/// Describes a model by the IR that it imports as.
static FailureOr<ModelSummary> summarizeModule(OwningOpRef<ModuleOp> module) {
  if (!module)
    return failure();
  ModelSummary summary{.format = "MLIR"};
  module->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (ElementsAttr weights;
        op->getNumResults() == 1 && (weights = getConstantTensor(op->getResult(0)))) {
      summary.addParameters(weights.size(),
                            weights.size() * getElementBytes(weights.getElementType()));
    } else if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<ShapedType>)) {
      ++summary.opCounts[op->getName().getStringRef().str()];
    }
  });
  return summary;
}

FailureOr<ModelSummary> tensorc::summarizeModel(StringRef path, MLIRContext &context) {
  if (getModelFormat(path) == ModelFormat::Onnx)
    return summarizeOnnx(path, context);
  if (getModelFormat(path) == ModelFormat::OpenVino)
    return summarizeOpenVino(path, context);
  ModelFolder folder(path);
  return summarizeModule(importModel(folder, context, {}));
}
