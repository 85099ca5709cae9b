// Imports If. Ranks are static, so where the branches give different ones, the nodes that use the
// results are imported inside both branches, until what comes out has one rank again:
//
//   y = If(c) { Squeeze(x) } else { x }     =>    z = If(c) { Flatten(Squeeze(x)) }
//   z = Flatten(y)                                    else  { Flatten(x) }
//
// A node whose own ranks depend on a condition forks: it becomes an If with itself in both
// branches. An output of the model need not have one rank again, since its caller can be told which
// it has.
#include "frontends/Builder/Control/Control.h"
#include "frontends/Onnx/GraphImporter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tensorc {

/// The nodes of one branch, and then a step that names its results as the If's outputs.
FailureOr<GraphImporter::Steps> GraphImporter::getBranchSteps(const Step &step, bool isThen) {
  StringRef name = isThen ? "then_branch" : "else_branch";
  auto entry = step.subgraphs.find(name);
  if (entry == step.subgraphs.end() || !entry->second.inputs.empty() ||
      entry->second.outputs.size() != step.outputs.size())
    return reject("'" + name + "' must be a graph with no inputs and " +
                  Twine(step.outputs.size()) + " outputs");
  const Graph &graph = entry->second;
  Steps steps;
  llvm::append_range(steps, llvm::make_pointer_range(graph.steps));
  steps.push_back(&renamings.emplace_back(
      Step{.inputs = graph.outputs, .outputs = step.outputs, .reads = graph.outputs}));
  return steps;
}

/// Moves the steps that do not depend on the first in front of it. Returns whether there were any.
static bool hoistIndependent(std::deque<const Step *> &steps) {
  DenseSet<Slot *> dependent(llvm::from_range, steps.front()->outputs);
  std::deque<const Step *> before;
  std::deque<const Step *> after{steps.front()};
  for (const Step *step : llvm::drop_begin(steps)) {
    bool depends = llvm::any_of(step->reads, [&](Slot *slot) { return dependent.contains(slot); });
    (depends ? after : before).push_back(step);
    if (depends)
      dependent.insert_range(step->outputs);
  }
  steps = before;
  llvm::append_range(steps, after);
  return !before.empty();
}

/// What the first `count` steps define, and something else reads.
static SmallVector<Slot *> findLive(const std::deque<const Step *> &steps, size_t count,
                                    ArrayRef<Slot *> wanted) {
  DenseSet<Slot *> read(llvm::from_range, wanted);
  for (const Step *step : llvm::drop_begin(steps, count))
    read.insert_range(step->reads);
  SmallVector<Slot *> live;
  for (size_t index : llvm::seq(count))
    llvm::copy_if(steps[index]->outputs, std::back_inserter(live),
                  [&](Slot *slot) { return slot && read.contains(slot); });
  return live;
}

/// Whether the condition means the same in every region of the model's function.
static bool dependsOnlyOnInputSizes(const Condition &condition) {
  return !condition.toDim().contains([](const Dim::Atom &atom) {
    auto input = atom.symbol ? dyn_cast<BlockArgument>(atom.symbol->source) : nullptr;
    return atom.symbol && (!input || !isa<func::FuncOp>(input.getOwner()->getParentOp()));
  });
}

/// What `condition` is in the runs in which none of the sizes that it depends on is 0.
static Condition simplifyUnlessEmpty(const Builder &b, const Condition &condition) {
  DimFacts facts = b.getFacts();
  condition.toDim().replace([&](const Dim &atom) {
    if (const Symbol *symbol = atom.getAtom()->symbol.get(); symbol && symbol->axis)
      facts.assume(lt(0, atom));
    return atom;
  });
  return facts.simplify(condition);
}

LogicalResult GraphImporter::importIf(Steps &steps, const Condition &condition,
                                      ArrayRef<Slot *> wanted) {
  std::array branches{getBranchSteps(*steps.front(), false), getBranchSteps(*steps.front(), true)};
  if (failed(branches[0]) || failed(branches[1]))
    return failure();
  return importBranches(steps, condition, {*branches[0], *branches[1]}, wanted);
}

LogicalResult GraphImporter::forkOrFail(Steps &steps, ArrayRef<Slot *> wanted) {
  if (!b.hasFailed() || isInvalid || !b.canFork)
    return failure();
  Builder::Error error = b.takeError();
  // A body's results must have one rank, but the whole node may be imported for each.
  if (ranksDiffer && dependsOnlyOnInputSizes(splitsRanks) && !b.simplify(splitsRanks).isConstant())
    error.undecided = splitsRanks;
  if (!error.undecided) {
    b.setOrigin(error.loc, error.origin);
    return b.error(error.message);
  }
  ranksDiffer = false;
  isForked = true;
  llvm::SaveAndRestore deeper(forkDepth, forkDepth + 1);
  llvm::SaveAndRestore bounded(b.canFork, forkDepth < limits::forkNesting);
  Steps itself{steps.front()};
  return importBranches(steps, *error.undecided, {itself, itself}, wanted);
}

LogicalResult GraphImporter::importBranches(Steps &steps, const Condition &condition,
                                            const std::array<Steps, 2> &branches,
                                            ArrayRef<Slot *> wanted) {
  auto inlineBranch = [&](bool isThen) {
    steps.pop_front();
    steps.insert(steps.begin(), branches[isThen].begin(), branches[isThen].end());
    return success();
  };
  if (condition.isConstant())
    return inlineBranch(condition.isTrue());

  // TorchScript writes `x[-1:].squeeze(0)` as an If whose ranks differ only if `x` is empty. That
  // is not worth a second copy of all that follows.
  Condition usual = simplifyUnlessEmpty(b, condition);
  bool isAboutEmptiness = steps.front()->opType == "If" && !isInBranch && usual.isConstant();

  for (size_t count = 1;; count = std::min(count + 1 + count / 4, steps.size())) {
    SmallVector<Slot *> live = findLive(steps, count, wanted);
    DenseSet<Slot *> padded = isAboutEmptiness ? DenseSet<Slot *>() : unranked;
    for (Slot *slot : findLive(steps, count, {}))
      padded.erase(slot);
    std::optional<bool> failedBranch;
    auto importBranch = [&](bool isThen) -> FailureOr<Data> {
      Steps inside = branches[isThen];
      inside.insert(inside.end(), steps.begin() + 1, steps.begin() + static_cast<int64_t>(count));
      llvm::SaveAndRestore nested(isInBranch, true);
      llvm::SaveAndRestore narrowed(unranked, padded);
      FailureOr<Data> results = run(inside, live);
      if (failed(results))
        failedBranch = isThen;
      return results;
    };
    FailureOr<Data> results =
        branch(b, condition, importBranch, &ranksDiffer,
               llvm::map_to_vector(live, [&](Slot *slot) { return padded.contains(slot); }));
    if (succeeded(results)) {
      for (auto [slot, result] : llvm::zip_equal(live, *results))
        slot->datum = std::move(result);
      steps.erase(steps.begin(), steps.begin() + static_cast<int64_t>(count));
      return success();
    }
    if (!isInvalid && ranksDiffer && count == steps.size() && isAboutEmptiness) {
      b.takeError();
      ranksDiffer = false;
      b.require(usual.isTrue() ? condition : !condition,
                "an empty axis would give a result another rank than it was compiled for");
      return inlineBranch(usual.isTrue());
    }
    if (!failedBranch)
      splitsRanks = condition;
    if (isInvalid || (ranksDiffer ? count == steps.size() : !failedBranch))
      return failure();
    Builder::Error error = b.takeError();
    if (!std::exchange(ranksDiffer, false)) {
      // A valid model may hold a branch that suits none of its shapes, as long as it is not taken.
      b.require(*failedBranch ? !condition : condition,
                "the branch that is taken fails at " + error.origin + ": " + error.message);
      return inlineBranch(!*failedBranch);
    }
    // Two Ifs that are independent of each other would otherwise change places for ever.
    if (count == 1 && postponed.insert(steps.front()).second && hoistIndependent(steps))
      return success();
  }
}

} // namespace tensorc
