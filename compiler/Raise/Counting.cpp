// An ONNX Loop tests `trip < limit && flag`, where each trip computes the next flag, perhaps as
// `k < n` of a counter. Each such test allows some number of trips, and the loop makes the fewest.
#include "compiler/Raise/Counting.h"

#include "compiler/Shape/DimValues.h"
#include "compiler/Support/Remarks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

using namespace tensorc;

/// More trips than any run can make, with room above it for arithmetic.
static constexpr int64_t endless = int64_t(1) << 62;

std::optional<Dim> tensorc::matchCounter(Value carried, Value next, Operation *loop,
                                         DimAnalysis &dims) {
  if (!carried.getType().isIntOrIndex() || carried.getType().isInteger(1))
    return std::nullopt;
  // A narrow sum may wrap, so the analysis does not see through it.
  Dim sum = dims.get(next);
  if (auto add = next.getDefiningOp<arith::AddIOp>())
    sum = dims.get(add.getLhs()) + dims.get(add.getRhs());
  else if (auto subtract = next.getDefiningOp<arith::SubIOp>())
    sum = dims.get(subtract.getLhs()) - dims.get(subtract.getRhs());
  Dim step = sum - dims.get(carried);
  return isKnownOutside(step, loop) ? std::optional(step) : std::nullopt;
}

/// `max(high - low, 0)`. Models write INT64_MAX for no limit, which must not overflow.
static Dim getDistance(const Dim &low, const Dim &high) {
  auto isModest = [](const Dim &dim) {
    return dim.isConstant() ? llvm::isInt<40>(*dim.getConstant())
                            : !dim.dependsOnData() || (llvm::isInt<40>(dim.getBounds().min) &&
                                                       llvm::isInt<40>(dim.getBounds().max));
  };
  if (isModest(low) && isModest(high))
    return max(high - low, 0);
  return max(min(high, min(low, endless - 1) + endless), low) - low;
}

namespace {
class TripCounter {
public:
  explicit TripCounter(scf::WhileOp loop);
  std::optional<Dim> count();

  /// The carried flags that are true on every trip, because the loop tests them.
  SmallVector<BlockArgument> flags;

private:
  std::optional<Dim> countWhile(const Condition &test);
  std::optional<Dim> countWhileSet(BlockArgument flag);

  scf::WhileOp loop;
  DimAnalysis dims;
  Dim trip = Dim::symbol({.name = "trip"});
  /// The narrow counters, which must be shown not to wrap.
  SmallVector<std::pair<Progression, unsigned>> narrow;
};
} // namespace

TripCounter::TripCounter(scf::WhileOp loop) : loop(loop) {
  auto forward = [&](DimAnalysis &analysis) {
    for (auto [argument, source] :
         llvm::zip_equal(loop.getAfterArguments(), loop.getConditionOp().getArgs()))
      if (argument.getType().isIntOrIndex())
        analysis.set(argument, analysis.get(source));
  };
  DimAnalysis steps;
  forward(steps);
  auto adopt = [&](const Dim &atom) {
    const Symbol *symbol = atom.getAtom()->symbol.get();
    return !symbol        ? atom
           : symbol->axis ? dims.getSize(symbol->source, *symbol->axis)
                          : dims.get(symbol->source);
  };
  for (auto [carried, init, next] :
       llvm::zip_equal(loop.getBeforeArguments(), loop.getInits(), loop.getYieldedValues())) {
    std::optional<Dim> step = matchCounter(carried, next, loop, steps);
    if (!step)
      continue;
    Progression counter{dims.get(init), step->replace(adopt)};
    dims.set(carried, counter.at(trip));
    if (isDefinedInside(next, loop) && next != carried)
      dims.set(next, counter.at(trip + 1));
    if (carried.getType().isInteger() && !carried.getType().isInteger(64))
      narrow.emplace_back(counter, carried.getType().getIntOrFloatBitWidth());
  }
  forward(dims);
}

/// The first trip on which a test of the counters is false.
std::optional<Dim> TripCounter::countWhile(const Condition &test) {
  if (!isKnownOutside(test.toDim(), loop))
    return std::nullopt;
  if (substitute(test, trip, 0) == test)
    return select(test, endless, 0);
  std::optional<DimComparison> less = test.getComparison();
  if (!less || !less->isOrdering())
    return std::nullopt;
  bool isStrict = less->relation == DimComparison::Relation::Less;
  auto low = Progression::match(less->left, trip);
  auto high = Progression::match(less->right, trip);
  if (!low || !high)
    return std::nullopt;
  Dim distance = getDistance(low->first - (isStrict ? 0 : 1), high->first);
  Dim speed = low->step - high->step;
  return select(lt(0, speed), floorDiv(distance - 1, max(speed, 1)) + 1,
                select(lt(0, distance), endless, 0));
}

std::optional<Dim> TripCounter::countWhileSet(BlockArgument flag) {
  Condition initial = dims.getCondition(loop.getInits()[flag.getArgNumber()]);
  Condition next = substitute(dims.getCondition(loop.getYieldedValues()[flag.getArgNumber()]),
                              dims.get(flag), 1);
  if (!isKnownOutside(next.toDim(), loop))
    return std::nullopt;
  // Usually the initial flag is the same test, of the initial counters.
  bool isUniform = substitute(next, trip, -1) == initial;
  Dim fewest = endless;
  for (const Condition &test :
       (isUniform ? substitute(next, trip, trip - 1) : next).getConjuncts()) {
    std::optional<Dim> allowed = countWhile(test);
    if (!allowed)
      return std::nullopt;
    fewest = fewest == endless ? *allowed : min(fewest, *allowed);
  }
  return isUniform ? fewest : select(initial, fewest == endless ? fewest : fewest + 1, 0);
}

std::optional<Dim> TripCounter::count() {
  Dim fewest = endless;
  for (const Condition &test :
       dims.getCondition(loop.getConditionOp().getCondition()).getConjuncts()) {
    const Symbol *symbol = test.getFlag();
    auto flag = dyn_cast_if_present<BlockArgument>(symbol ? symbol->source : Value());
    bool isFlag = flag && flag.getOwner() == loop.getBeforeBody();
    std::optional<Dim> allowed = isFlag ? countWhileSet(flag) : countWhile(test);
    if (!allowed)
      return std::nullopt;
    if (isFlag)
      flags.push_back(flag);
    if (*allowed != endless)
      fewest = fewest == endless ? *allowed : min(fewest, *allowed);
  }
  bool staysInRange = llvm::all_of(narrow, [&](const auto &entry) {
    Dim end = entry.first.at(fewest);
    return fewest != endless && provesLessEqual(llvm::minIntN(entry.second), end) &&
           provesLessEqual(end, llvm::maxIntN(entry.second));
  });
  return staysInRange && fewest != endless ? std::optional(fewest) : std::nullopt;
}

FailureOr<scf::ForOp> tensorc::countTrips(scf::WhileOp loop) {
  TripCounter counter(loop);
  std::optional<Dim> count = counter.count();
  if (!count)
    return remarkMissed(loop.getLoc(), "raise", "the loop stays: its exit depends on data");

  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  DimValues values(loop->getParentOfType<func::FuncOp>().front());
  // The test is left to fold away, but what it passes on to the body is still needed.
  auto emitTest = [&](OpBuilder &builder, IRMapping mapping) {
    for (Operation &op : loop.getBeforeBody()->without_terminator())
      builder.clone(op, mapping);
    return llvm::map_to_vector(loop.getConditionOp().getArgs(),
                               [&](Value value) { return mapping.lookupOrDefault(value); });
  };
  auto counted =
      scf::ForOp::create(b, values.get(0), values.get(*count), values.get(1), loop.getInits(),
                         [](OpBuilder &, Location, Value, ValueRange) {});
  IRMapping inside;
  inside.map(loop.getBeforeArguments(), counted.getRegionIterArgs());
  for (BlockArgument flag : counter.flags)
    inside.map(flag, values.get(1, flag.getType()));
  OpBuilder body = OpBuilder::atBlockEnd(counted.getBody());
  IRRewriter(b).mergeBlocks(loop.getAfterBody(), counted.getBody(), emitTest(body, inside));
  IRMapping after;
  after.map(loop.getBeforeArguments(), counted.getResults());
  loop.replaceAllUsesWith(emitTest(b, after));
  loop.erase();
  return counted;
}
