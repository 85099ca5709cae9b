// The driver: takes one model through import, the stages and the back end.
#pragma once

#include "cli/Driver/CompileFlags.h"
#include "cli/Explain/Diagnostics.h"
#include "compiler/Emit/Emit.h"
#include "mlir/Support/Timing.h"

namespace tensorc {

class DumpFolder;
struct Stage;

/// A call that fails has printed why. Call `load`, then `runThrough`, then write the result.
class Compilation {
public:
  Compilation(StringRef modelPath, CompileFlags flags);
  ~Compilation();

  /// Imports the model, or reads the text of the stage at which an earlier compilation stopped.
  LogicalResult load();
  /// Runs the stages that are still to come, up to and including `lastStage`.
  LogicalResult runThrough(StringRef lastStage);
  LogicalResult writeMlir(StringRef path);
  LogicalResult emit(StringRef path, EmitKind kind, StringRef name);

  /// The model as it is now; for the first CPU, if there are several.
  ModuleOp getModule() const { return *modules.front(); }
  bool isJustImported() const { return stagesRun == 0; }
  MLIRContext &getContext() { return context; }
  DiagnosticPrinter &getDiagnostics() { return diagnostics; }

private:
  SmallVector<ModuleOp> getModules() const;
  LogicalResult readModel();
  LogicalResult chooseTargets();
  LogicalResult runStage(const Stage &stage);
  LogicalResult runPasses(const Stage &stage, ModuleOp module, bool isShown);
  /// Records that `stage` has run, in the modules and in the dump folder.
  LogicalResult finishStage(StringRef stage);
  /// Runs one step after import. An internal error in it writes a reproducer from `module`.
  LogicalResult runStep(const Twine &step, ModuleOp module, function_ref<LogicalResult()> work);
  void receive(Remark remark);
  LogicalResult fail(const Twine &text);

  std::string modelPath;
  CompileFlags flags;
  MLIRContext context;
  DiagnosticPrinter diagnostics;
  DefaultTimingManager timing;
  TimingScope wholeTimer;
  std::unique_ptr<DumpFolder> dumps;
  std::vector<Target> targets;
  /// One until the last stage, which runs once for each target.
  std::vector<OwningOpRef<ModuleOp>> modules;
  /// How many of `getStages()` the modules have been through.
  size_t stagesRun = 0;
  bool areRemarksWanted = true;
};

StringRef getLastStageName();

/// The name that a model's library and symbols get by default.
std::string getModelName(StringRef modelPath);

} // namespace tensorc
