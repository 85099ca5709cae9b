#include "cli/Explain/PassDumper.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassInstrumentation.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/MapVector.h"

using namespace tensorc;

namespace {
class PassDumper : public PassInstrumentation {
public:
  explicit PassDumper(std::function<void(StringRef, ModuleOp)> dump) : dump(std::move(dump)) {}

  void runAfterPass(Pass *pass, Operation *op) override {
    // The pass manager wraps a run of passes on functions in a pass that has no flag.
    bool isWrapper = pass->getArgument().empty();
    if (op->getParentOp()) {
      if (!isWrapper)
        snapshots[pass][op] = op->clone();
      return;
    }
    if (isWrapper)
      dumpSnapshots(cast<ModuleOp>(op));
    else
      dump(pass->getArgument(), cast<ModuleOp>(op));
    snapshots.clear();
  }

private:
  void dumpSnapshots(ModuleOp module) {
    for (auto &[pass, functions] : snapshots) {
      OwningOpRef<ModuleOp> whole = module.cloneWithoutRegions();
      Block &body = whole->getBodyRegion().emplaceBlock();
      for (Operation &op : module) {
        auto snapshot = functions.find(&op);
        body.push_back(snapshot == functions.end() ? op.clone() : snapshot->second.release());
      }
      dump(pass->getArgument(), *whole);
    }
  }

  std::function<void(StringRef, ModuleOp)> dump;
  llvm::MapVector<Pass *, DenseMap<Operation *, OwningOpRef<Operation *>>> snapshots;
};
} // namespace

void tensorc::dumpAfterEachPass(PassManager &passes,
                                std::function<void(StringRef, ModuleOp)> dump) {
  passes.addInstrumentation(std::make_unique<PassDumper>(std::move(dump)));
}
