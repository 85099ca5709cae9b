#include "compiler/RunModule.h"

#include "compiler/Dialect/Attributes.h"
#include "compiler/Emit/Emit.h"
#include "compiler/Emit/Targets.h"
#include "compiler/Fuse/Passes.h"
#include "compiler/Pipeline.h"
#include "compiler/Support/Constants.h"
#include "compiler/Support/Signature.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

#include <dlfcn.h>
#include <tensorc/tensorc.h>

using namespace tensorc;
namespace fs = llvm::sys::fs;

/// Works in a context of its own, since a pass of the module's context is running.
static LogicalResult compileTo(ModuleOp source, const std::string &path) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  ScopedDiagnosticHandler quiet(&context, [](Diagnostic &) { return success(); });
  std::string text;
  llvm::raw_string_ostream(text) << source;
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text, &context);
  if (!module)
    return failure();
  FailureOr<std::vector<Target>> host = resolveTargets(UnknownLoc::get(&context), "", {});
  FailureOr<Signature> signature = Signature::read(*module);
  if (failed(host) || failed(signature))
    return failure();
  signature->write(*module);
  Target target = getBaseline(host->front());
  target.strictMath = readTarget(source).strictMath;
  writeTarget(*module, target);

  PassManager passes = PassManager::on<ModuleOp>(&context);
  addFuseStage(passes, /*runner=*/nullptr);
  for (const Stage &stage : getStages())
    if (stage.dependsOnCpu)
      stage.addPasses(passes);
  return failure(failed(passes.run(*module)) || failed(emit(*module, {.path = path})));
}

static tensorc_tensor describe(ShapedType type) {
  tensorc_tensor tensor{.type = static_cast<tensorc_type>(*getAbiType(type.getElementType())),
                        .rank = static_cast<int32_t>(type.getRank())};
  llvm::copy(type.getShape(), tensor.shape);
  return tensor;
}

static std::optional<Constants> run(const tensorc_model &model, ArrayRef<ElementsAttr> inputs,
                                    TypeRange resultTypes) {
  tensorc_options options = tensorc_default_options();
  tensorc_context *context = nullptr;
  if (tensorc_context_create(&model, &options, &context) != TENSORC_OK)
    return std::nullopt;
  llvm::scope_exit destroy([&] { tensorc_context_destroy(context); });

  // Weights are read where they lie in the model's file, and there they may be unaligned.
  std::vector<std::vector<char>> copies;
  std::vector<tensorc_tensor> arguments, results(resultTypes.size());
  for (ElementsAttr input : inputs) {
    arguments.push_back(describe(input.getShapedType()));
    arguments.back().data = copies.emplace_back(ConstantData::get(input)->getBytes().vec()).data();
  }
  if (tensorc_run(context, arguments.data(), arguments.size(), results.data(), results.size()) !=
      TENSORC_OK)
    return std::nullopt;
  copies.clear();

  Constants constants;
  for (auto [type, result] : llvm::zip_equal(resultTypes, results)) {
    const auto *data = static_cast<const char *>(result.data);
    constants.push_back(
        createConstant(cast<RankedTensorType>(type), "computed", [&](MutableArrayRef<char> bytes) {
          std::copy_n(data, bytes.size(), bytes.begin());
        }));
  }
  return constants;
}

std::optional<Constants> tensorc::runModule(ModuleOp module, ArrayRef<ElementsAttr> inputs) {
  SmallString<128> folder;
  if (fs::createUniqueDirectory("tensorc", folder))
    return std::nullopt;
  std::string path = (folder + "/libconstants.so").str();
  void *library = succeeded(compileTo(module, path)) ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  (void)fs::remove_directories(folder);
  if (!library)
    return std::nullopt;
  llvm::scope_exit close([&] { dlclose(library); });
  auto entry = reinterpret_cast<tensorc_entry>(dlsym(library, TENSORC_ENTRY_NAME));
  return run(*entry(), inputs, getModelFunction(module).getResultTypes());
}
