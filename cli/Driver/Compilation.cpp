#include "cli/Driver/Compilation.h"

#include "cli/Driver/CrashGuard.h"
#include "cli/Driver/Frontends.h"
#include "cli/Driver/MlirInput.h"
#include "cli/Driver/Reproducer.h"
#include "cli/Driver/ScheduleFile.h"
#include "cli/Explain/DumpFolder.h"
#include "cli/Explain/Listing.h"
#include "cli/Files.h"
#include "compiler/Dialect/Attributes.h"
#include "compiler/Emit/Platform.h"
#include "compiler/Pipeline.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"

using namespace tensorc;

static constexpr StringRef importStage = "import";

StringRef tensorc::getLastStageName() {
  return getStages().empty() ? importStage : getStages().back().name;
}

std::string tensorc::getModelName(StringRef modelPath) {
  return llvm::sys::path::stem(modelPath).str();
}

/// How many of `getStages()` have run once the stage of this name has.
static std::optional<size_t> countStagesThrough(StringRef name) {
  for (auto [index, stage] : llvm::enumerate(getStages()))
    if (stage.name == name)
      return index + 1;
  return name == importStage ? std::optional<size_t>(0) : std::nullopt;
}

static DialectRegistry createRegistry() {
  DialectRegistry registry;
  registerDialects(registry);
  return registry;
}

// One thread keeps the order of messages fixed, and lets `check` fork.
Compilation::Compilation(StringRef modelPath, CompileFlags compileFlags)
    : modelPath(modelPath), flags(std::move(compileFlags)),
      context(createRegistry(), MLIRContext::Threading::DISABLED), diagnostics(context, modelPath) {
  blameActions(context);
  timing.setEnabled(flags.timing);
  wholeTimer = timing.getRootScope();
  if (!flags.dumpDir.empty())
    dumps = std::make_unique<DumpFolder>(flags.dumpDir, modelPath);
  if (flags.remarks || dumps)
    receiveRemarks(context, [this](Remark remark) { receive(std::move(remark)); });
}

Compilation::~Compilation() { clearProgress(); }

SmallVector<ModuleOp> Compilation::getModules() const {
  return llvm::map_to_vector(modules, [](const auto &module) { return *module; });
}

LogicalResult Compilation::fail(const Twine &text) {
  return emitError(UnknownLoc::get(&context)) << text;
}

void Compilation::receive(Remark remark) {
  if (!areRemarksWanted)
    return;
  if (flags.remarks)
    diagnostics.print(MessageKind::Remark, remark.loc, remark.text + " [" + remark.pass + "]");
  if (dumps)
    dumps->addRemark(remark);
}

LogicalResult Compilation::runStep(const Twine &step, ModuleOp module,
                                   function_ref<LogicalResult()> work) {
  showProgress(modelPath + ": " + step);
  // Weights are attributes, which a clone shares.
  OwningOpRef<ModuleOp> input = module.clone();
  auto reproduce = [&] {
    // The page is most wanted when a stage has failed.
    if (dumps)
      std::ignore = reportError(dumps->writeIndex());
    return writeReproducer(*input, flags);
  };
  return runGuarded({context, modelPath, step.str(), reproduce}, work);
}

LogicalResult Compilation::readModel() {
  TimingScope timer = wholeTimer.nest(importStage);
  ModelFolder folder(modelPath);
  auto reproduce = [&] { return writeReproducer(folder, flags); };
  GuardedStep step{context, modelPath, "the 'import' stage", reproduce, /*isJudge=*/true};
  showProgress(modelPath + ": " + step.name);
  auto import = [&] {
    modules.push_back(importModel(folder, context, flags));
    return success(static_cast<bool>(modules.back()));
  };
  if (failed(runGuarded(step, import)))
    return failure();
  step.isJudge = false;
  return flags.verify ? runGuarded(step, [&] { return verify(getModule()); }) : success();
}

/// Text that was stopped at a stage keeps its target, unless the flags name another.
LogicalResult Compilation::chooseTargets() {
  Target recorded = readTarget(getModule());
  bool isResumed = getModule()->hasAttr(targetName);
  bool isChosen = !flags.triple.empty() || !flags.cpus.empty();
  if (isResumed && isChosen && stagesRun > 0 && stagesRun == getStages().size())
    return fail("--target and --cpu come too late: this text is code for " + recorded.cpu);
  if (isResumed && !isChosen) {
    targets = {recorded};
  } else {
    StringRef triple = isResumed && flags.triple.empty() ? recorded.triple : flags.triple;
    auto resolved = resolveTargets(UnknownLoc::get(&context), triple, flags.cpus);
    if (failed(resolved))
      return failure();
    targets = std::move(*resolved);
  }
  for (Target &target : targets) {
    target.strictMath = flags.strictMath || recorded.strictMath;
    target.precision = llvm::StringSwitch<Precision>(flags.precision)
                           .Case("f32", Precision::F32)
                           .Case("bf16", Precision::Bf16)
                           .Case("f16", Precision::F16)
                           .Default(recorded.precision);
  }
  writeTarget(getModule(), targets.front());
  return success();
}

LogicalResult Compilation::load() {
  if (failed(readModel()))
    return failure();
  auto recorded = getModule()->getAttrOfType<StringAttr>(stageName);
  StringRef stage = recorded ? recorded.strref() : importStage;
  std::optional<size_t> count = countStagesThrough(stage);
  if (!count)
    return fail("the text comes from a stage '" + stage + "', which this release does not have");
  stagesRun = *count;
  if (!flags.schedules.empty() && stagesRun >= countStagesThrough("tile"))
    return fail("--schedules comes too late: this text is past the 'tile' stage");
  if (!flags.quantize.empty()) {
    if (stagesRun >= countStagesThrough("fuse"))
      return fail("--quantize comes too late: this text is past the 'fuse' stage");
    getModule()->setAttr(weightBitsName,
                         Builder(&context).getI64IntegerAttr(flags.quantize == "int4" ? 4 : 8));
  }
  return failure(failed(chooseTargets()) || failed(checkFitsTarget(getModule())) ||
                 failed(finishStage(stage)));
}

LogicalResult Compilation::finishStage(StringRef stage) {
  for (OwningOpRef<ModuleOp> &module : modules)
    (*module)->setAttr(stageName, StringAttr::get(&context, stage));
  return dumps ? reportError(dumps->addStage(stagesRun, stage, getModule())) : success();
}

LogicalResult Compilation::runPasses(const Stage &stage, ModuleOp module, bool isShown) {
  TimingScope timer = wholeTimer.nest(stage.name);
  PassManager passes = PassManager::on<ModuleOp>(&context);
  stage.addPasses(passes);
  passes.enableVerifier(flags.verify);
  if (flags.timing)
    passes.enableTiming(timer);
  if (isShown && flags.dumpPasses)
    dumps->addPasses(stagesRun + 1, stage.name, passes);
  areRemarksWanted = isShown;
  return runStep("the '" + stage.name + "' stage", module, [&] { return passes.run(module); });
}

LogicalResult Compilation::runStage(const Stage &stage) {
  if (stage.dependsOnCpu && modules.size() == 1) {
    for (const Target &target : llvm::drop_begin(targets)) {
      modules.emplace_back(getModule().clone());
      writeTarget(*modules.back(), target);
    }
  }
  if (stage.name == "tile" && !flags.schedules.empty() &&
      failed(reportError(applySchedules(flags.schedules, getModules()))))
    return failure();
  if (stage.name != "raise" || !flags.noRaise)
    for (auto [index, module] : llvm::enumerate(modules))
      if (failed(runPasses(stage, *module, /*isShown=*/index == 0)))
        return failure();
  ++stagesRun;
  return finishStage(stage.name);
}

LogicalResult Compilation::runThrough(StringRef lastStage) {
  size_t end = countStagesThrough(lastStage).value_or(0);
  if (end < stagesRun)
    return fail("the text is already past the '" + lastStage + "' stage");
  LogicalResult result = success();
  while (stagesRun < end && succeeded(result))
    result = runStage(getStages()[stagesRun]);
  if (dumps && failed(reportError(dumps->writeIndex())))
    return failure();
  return result;
}

LogicalResult Compilation::writeMlir(StringRef path) {
  if (modules.size() > 1 && stagesRun == getStages().size())
    return fail("the '" + getLastStageName() + "' stage has a module for each CPU; name only one");
  Listing listing(getModule(), Weights::Kept);
  return reportError(writeFile(path, [&](raw_ostream &os) { listing.print(os); }));
}

LogicalResult Compilation::emit(StringRef path, EmitKind kind, StringRef name) {
  TimingScope timer = wholeTimer.nest("emit");
  if (failed(reportError(createParentFolder(path))))
    return failure();
  EmitOptions options{path.str(), kind, name.str(), llvm::join(flags.spell(), " ")};
  return runStep("code generation", getModule(), [&] {
    if (path == "-")
      clearProgress();
    return tensorc::emit(getModules(), options);
  });
}
