#include "cli/Driver/MlirInput.h"

#include "compiler/Expand/Passes.h"
#include "compiler/Support/Signature.h"
#include "frontends/Builder/Model/FileContents.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace tensorc;

static LogicalResult requireWeights(ModuleOp module) {
  auto findElided = [](DenseResourceElementsAttr weights) {
    return weights.getRawHandle().getBlob() ? WalkResult::advance() : WalkResult::interrupt();
  };
  auto visit = [&](Operation *op) {
    if (!op->getAttrDictionary().walk(findElided).wasInterrupted())
      return WalkResult::advance();
    InFlightDiagnostic error = op->emitError("this constant's data is not in the file");
    error.attachNote() << "--dump-dir leaves weights out; --stop-after writes text that compiles";
    return WalkResult::interrupt();
  };
  return failure(module.walk(visit).wasInterrupted());
}

static LogicalResult inlineCalls(ModuleOp module) {
  auto findCall = [](func::CallOp) { return WalkResult::interrupt(); };
  PassManager passes(module.getContext());
  if (module.walk(findCall).wasInterrupted())
    passes.addPass(createInlinerPass({}, [](OpPassManager &) {}));
  passes.addPass(createSymbolDCEPass());
  if (failed(passes.run(module)))
    return failure();
  auto refuse = [](func::CallOp call) -> WalkResult {
    return call.emitError() << "cannot inline the call to '" << call.getCallee()
                            << "': it is recursive or has no body";
  };
  return failure(module.walk(refuse).wasInterrupted());
}

static LogicalResult normalize(ModuleOp module) {
  func::FuncOp function = getModelFunction(module);
  if (!function)
    return emitError(module.getLoc()) << "a model must have exactly one public function";
  FailureOr<Signature> signature = Signature::read(module);
  if (failed(signature) || failed(inlineCalls(module)))
    return failure();
  signature->write(module);
  PassManager passes(module.getContext());
  passes.addPass(createNormalizeInputPass());
  if (failed(passes.run(module)))
    return failure();
  return SymbolTable(module).rename(function, "main");
}

static llvm::Expected<std::string> readText(ModelFolder &folder) {
  llvm::Expected<MappedFile> file = folder.mapModel();
  if (!file)
    return file.takeError();
  std::string text = decodeText((*file)->getBuffer());
  if (llvm::Error error = checkBracketNesting(text, "//"))
    return error;
  return text;
}

OwningOpRef<ModuleOp> tensorc::readMlir(ModelFolder &folder, MLIRContext &context) {
  llvm::Expected<std::string> text = readText(folder);
  if (!text) {
    emitError(UnknownLoc::get(&context)) << llvm::toString(text.takeError());
    return nullptr;
  }
  OwningOpRef<ModuleOp> module =
      parseSourceString<ModuleOp>(*text, &context, folder.getModelPath());
  if (!module || failed(requireWeights(*module)))
    return nullptr;
  if (!(*module)->hasAttr(stageName) && failed(normalize(*module)))
    return nullptr;
  return module;
}
