// The loop that runs in vectors is the one along which memory is cheapest to walk. Trips of other
// loops run beside each other where they share loads, or hide each other's latency.

#include "compiler/Vectorize/LoopPlan.h"

#include "compiler/Support/Constants.h"
#include "compiler/Vectorize/Gather.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace tensorc;

static constexpr int64_t dynamicSizeGuess = 128;
static constexpr int64_t jammedTrips = 4;
/// The sums that fit in registers, beside their operands.
static constexpr int64_t sumRegisters = 12;

Operation *tensorc::findCombiner(const Computation &c, size_t output, const Target &target) {
  BlockArgument current = c.body->getArgument(c.inputs.size() + output);
  Value next = c.body->getTerminator()->getOperand(output);
  Operation *combiner = next.getDefiningOp();
  if (!current.hasOneUse() || *current.user_begin() != combiner || !next.hasOneUse() ||
      !arith::getNeutralElement(combiner) ||
      (target.strictMath && isa<arith::AddFOp, arith::MulFOp>(combiner)))
    return nullptr;
  return combiner;
}

static bool overwritesInput(const Computation &op, size_t skipped) {
  return llvm::any_of(llvm::drop_begin(op.inputs, skipped), [&](const StridedAccess &input) {
    return llvm::any_of(op.outputs,
                        [&](const StridedAccess &output) { return output.buffer == input.buffer; });
  });
}

static bool isScattered(const StridedAccess &access, unsigned loop) {
  return access.strides[loop] != 0 && access.strides[loop] != 1;
}

namespace {
class Planner {
public:
  Planner(const Target &target, const Computation &c, const Computation *epilogue, LoopPlan &plan)
      : target(target), c(c), epilogue(epilogue), plan(plan) {}

  void run() {
    if (!c.isVectorizable() || (epilogue && !epilogue->isVectorizable()))
      return;
    int64_t elementBytes = 4;
    for (const StridedAccess &access : llvm::concat<const StridedAccess>(c.inputs, c.outputs))
      elementBytes = std::max(elementBytes, getElementBytes(access.getElementType()));
    int64_t native = target.getVectorBytes() / elementBytes;
    std::optional<unsigned> loop = chooseLoop(native);
    if (!loop)
      return;
    plan.vectorLoop = *loop;
    plan.lanes = plan.registerLanes = std::min(native, getLaneLimit(native));
    outer = llvm::filter_to_vector(c.parallelLoops, [&](unsigned one) { return one != *loop; });
    if (isReduction(*loop))
      jamDotProducts();
    else if (!jamInterleaved() && !jamTransposed() && !shareAddresses())
      jamReductions();
    plan.lanes = std::min(native * getRegisterCount(native), getLaneLimit(native));
    if (plan.jams.empty() && !outer.empty() && isLongChain())
      plan.stackedLoop = outer.back();
  }

private:
  bool isReduction(unsigned loop) const { return llvm::is_contained(c.reductionLoops, loop); }
  ArrayRef<StridedAccess> getResults() const { return epilogue ? epilogue->outputs : c.outputs; }

  /// The instructions for one vector along `loop`, or none if the loop cannot be vectorised.
  std::optional<double> getCost(unsigned loop, int64_t lanes) const {
    auto getAccessCost = [&](const StridedAccess &access) {
      return isScattered(access, loop) ? 2.0 * double(lanes) : 1.0;
    };
    double depth = 1, cost = double(c.body->getOperations().size());
    for (unsigned reduction : c.reductionLoops)
      depth *= double(std::max<int64_t>(c.sizes[reduction].estimate(dynamicSizeGuess), 1));
    for (const StridedAccess &input : c.inputs)
      cost += getAccessCost(input);
    if (!c.body->getOps<memref::LoadOp>().empty()) {
      // Most of such a body computes addresses, which scalar units do on the side.
      LaneUse use = getLaneUse(c, loop);
      cost += 2.0 * double(lanes * use.scatteredLoads) - 0.75 * double(use.scalarOps);
    }
    if (isReduction(loop)) {
      for (size_t output = 0; output < c.outputs.size(); ++output)
        if (!findCombiner(c, output, target))
          return std::nullopt;
      return cost + 8 * double(lanes) / depth;
    }
    for (const StridedAccess &output : getResults())
      cost += getAccessCost(output) / depth;
    return cost;
  }

  std::optional<unsigned> chooseLoop(int64_t native) const {
    std::optional<unsigned> best;
    double lowest = 0;
    for (unsigned loop : llvm::seq<unsigned>(c.sizes.size())) {
      int64_t lanes = std::min(c.sizes[loop].estimate(native), native);
      std::optional<double> cost = lanes > 1 ? getCost(loop, lanes) : std::nullopt;
      if (cost && (!best || *cost / double(lanes) <= lowest)) {
        best = loop;
        lowest = *cost / double(lanes);
      }
    }
    return best;
  }

  int64_t getLaneLimit(int64_t native) const {
    int64_t size = c.sizes[plan.vectorLoop].estimate(INT32_MAX);
    // Two short vectors would each go through the whole reduction.
    if (unsigned loop = plan.vectorLoop; size > 4 && size < native && !c.reductionLoops.empty() &&
                                         !isReduction(loop) && c.isMaskable(loop) &&
                                         (!epilogue || epilogue->isMaskable(loop)))
      return int64_t(llvm::bit_ceil(uint64_t(size)));
    // Partial results are folded by halves. Three lanes are cheaper than two vectors of two.
    return size < 4 && !isReduction(plan.vectorLoop) ? size
                                                     : int64_t(llvm::bit_floor(uint64_t(size)));
  }

  /// Several registers side by side hide the latency of a chain of dependent instructions.
  int64_t getRegisterCount(int64_t native) const {
    unsigned loop = plan.vectorLoop;
    int64_t trips = 1;
    for (LoopPlan::Jam jam : plan.jams)
      trips *= jam.trips;
    if (llvm::any_of(llvm::concat<const StridedAccess>(c.inputs, c.outputs),
                     [&](const StridedAccess &access) { return isScattered(access, loop); }) ||
        c.outputs.size() > 2 || trips > jammedTrips || (trips > 1 && isReduction(loop)))
      return 1;
    // More lanes share one computation of the addresses. A short dynamic loop would be scalar.
    if (!c.body->getOps<memref::LoadOp>().empty())
      return c.sizes[loop].isConstant() && getLaneUse(c, loop).scatteredLoads == 0 ? 4 : 1;
    if (c.parallelLoops.size() == 1 && isLongChain() &&
        c.sizes[loop].estimate(INT32_MAX) >= 8 * native)
      return 4;
    bool hasFewSums = c.parallelLoops.size() <= 1 || (trips > 1 && 4 * trips <= sumRegisters);
    return !c.reductionLoops.empty() && hasFewSums && c.sizes[loop].isMultipleOf(4 * native) ? 4
                                                                                             : 2;
  }

  /// The loop along which `access` is contiguous, where that is not the loop of the lanes.
  std::optional<unsigned> findTransposedLoop(const StridedAccess &access) const {
    const unsigned *found = llvm::find_if(outer, [&](unsigned loop) {
      return access.strides[loop] == 1 && c.sizes[loop].estimate(jammedTrips) >= jammedTrips;
    });
    if (found == outer.end() || !isScattered(access, plan.vectorLoop))
      return std::nullopt;
    return *found;
  }

  /// A result whose last axis has two or three elements, as colours or complex numbers do.
  bool jamInterleaved() {
    if (getResults().size() != 1 || c.outputs.size() != 1 || plan.lanes < jammedTrips)
      return false;
    const StridedAccess &result = getResults()[0];
    int64_t parts = result.strides[plan.vectorLoop].estimate(0);
    const unsigned *loop = llvm::find_if(
        outer, [&](unsigned one) { return result.strides[one] == 1 && c.sizes[one] == parts; });
    if (parts < 2 || parts >= jammedTrips || loop == outer.end() || !plan.isRepeatable)
      return false;
    plan.jams = {{*loop, parts}};
    plan.interleavesResult = true;
    return true;
  }

  bool jamTransposed() {
    if (plan.lanes % jammedTrips != 0 || !plan.isRepeatable || c.outputs.size() > 2)
      return false;
    std::optional<unsigned> ofInput, ofResult;
    if (c.isMap() && !c.inputs.empty())
      ofInput = findTransposedLoop(c.inputs[0]);
    if (getResults().size() == 1 && c.outputs.size() == 1)
      ofResult = findTransposedLoop(getResults()[0]);
    if (!ofInput && !ofResult)
      return false;
    plan.jams = {{ofInput ? *ofInput : *ofResult, jammedTrips}};
    // A short body can afford a square of trips, which stores whole registers. A window needs eight
    // sums to keep busy.
    if (!ofInput && c.isMap() && !epilogue && c.body->getOperations().size() <= 4 &&
        getElementBytes(c.outputs[0].getElementType()) == 4 && plan.lanes > jammedTrips &&
        c.sizes[*ofResult].estimate(plan.lanes) >= plan.lanes)
      plan.jams[0].trips = plan.lanes;
    else if (!c.reductionLoops.empty() && c.sizes[*ofResult].estimate(INT64_MAX) >= 2 * jammedTrips)
      plan.jams[0].trips = 2 * jammedTrips;
    plan.transposesInput = bool(ofInput);
    plan.transposesResult = ofResult == plan.jams[0].loop;
    // Lines that lie far apart share few sets of the cache, so each is used up before the next.
    const StridedAccess &across = ofInput ? c.inputs[0] : getResults()[0];
    const StridedAccess &along = ofInput || c.inputs.empty() ? getResults()[0] : c.inputs[0];
    plan.isJamInnermost = across.strides[plan.vectorLoop].estimate(INT64_MAX) >
                          along.strides[plan.jams[0].loop].estimate(INT64_MAX);
    return true;
  }

  /// Where all rows gather at the same positions, a vector goes down the rows, and finds them once.
  bool shareAddresses() {
    // Looking a position up in a table costs less than walking memory in columns.
    constexpr size_t opMinimum = 14;
    auto movesWithBoth = [&](const StridedAccess &input) {
      return input.strides[plan.vectorLoop] != 0 && input.strides[outer.back()] != 0;
    };
    if (!c.isMap() || outer.empty() || c.body->getOperations().size() < opMinimum ||
        getLaneUse(c, plan.vectorLoop).gathers == 0 || llvm::any_of(c.inputs, movesWithBoth))
      return false;
    plan.jams = {{outer.back(), 1}};
    plan.isJamInnermost = true;
    return true;
  }

  /// Whether trips of this loop read the same elements of some input.
  bool sharesInput(unsigned loop) const {
    return llvm::any_of(c.inputs,
                        [&](const StridedAccess &input) { return input.strides[loop] == 0; });
  }

  /// All the trips of a short loop, or else `most`.
  int64_t getTrips(unsigned loop, int64_t most) const {
    return std::min(c.sizes[loop].estimate(most), most);
  }

  /// Neighbouring windows share their weights and most of their inputs, and the rows of a product
  /// share its right factor.
  void jamReductions() {
    if (outer.empty() || c.reductionLoops.empty() || c.outputs.size() != 1)
      return;
    auto sharing = llvm::filter_to_vector(outer, [&](unsigned one) { return sharesInput(one); });
    unsigned loop = sharing.empty() ? outer.back() : sharing.back();
    // With wide registers, twice the trips in half the lanes load less, and fit the channels
    // better.
    if (int64_t size = c.sizes[loop].estimate(0); size > jammedTrips && plan.isRepeatable &&
                                                  !c.streams && target.getVectorBytes() == 64 &&
                                                  sharesInput(loop)) {
      plan.jams = {
          {loop, llvm::divideCeilSigned(size, llvm::divideCeilSigned(size, 2 * jammedTrips))}};
      return;
    }
    // A single register of sums for each trip takes as many trips to hide its latency.
    if (plan.isRepeatable && !c.streams && !sharing.empty() &&
        c.sizes[plan.vectorLoop].estimate(INT64_MAX) <= plan.lanes &&
        c.sizes[loop].estimate(INT64_MAX) >= 2 * jammedTrips) {
      plan.jams = {{loop, 2 * jammedTrips}};
      return;
    }
    // A stream is best read in long runs, which leaves registers for three trips.
    int64_t trips = getTrips(loop, c.streams && !c.sizes[loop].isConstant() ? 3 : jammedTrips);
    if (c.sizes[loop] == trips ? trips == jammedTrips || sharesInput(loop) : plan.isRepeatable)
      plan.jams = {{loop, trips}};
  }

  /// A tile of dot products loads each operand once for a whole row or column of the tile.
  void jamDotProducts() {
    if (c.inputs.size() != 2 || c.outputs.size() != 1 || !c.isMaskable(plan.vectorLoop) ||
        c.body->getOperations().size() > 3)
      return;
    int64_t room = sumRegisters;
    for (auto [input, other] : {std::pair(0, 1), std::pair(1, 0)}) {
      // A loop of unknown size also needs code for single trips, so only one is taken.
      bool takesAny = plan.isRepeatable && llvm::all_of(plan.jams, [&](LoopPlan::Jam jam) {
                        return c.sizes[jam.loop].isConstant();
                      });
      auto loops = llvm::filter_to_vector(outer, [&](unsigned loop) {
        return c.inputs[input].strides[loop] == 0 && c.inputs[other].strides[loop] != 0 &&
               c.sizes[loop].estimate(2) >= 2 &&
               (c.sizes[loop].isConstant() ? plan.isRepeatable : takesAny);
      });
      if (loops.empty())
        continue;
      plan.jams.push_back({loops.back(), getTrips(loops.back(), std::min(room, jammedTrips))});
      room /= plan.jams.back().trips;
    }
  }

  /// Whether the op is an elementwise one that waits on its own results, as exp does. A processor
  /// overlaps too few trips of such a loop, unless their instructions are interleaved.
  bool isLongChain() const {
    return c.isMap() && !epilogue && c.body->getOps<linalg::IndexOp>().empty() &&
           c.body->getOps<memref::LoadOp>().empty() &&
           llvm::any_of(*c.body, llvm::IsaPred<math::ExpOp, math::ErfOp, math::TanhOp>);
  }

  const Target &target;
  const Computation &c;
  const Computation *epilogue;
  LoopPlan &plan;
  /// The parallel loops other than that of the lanes.
  SmallVector<unsigned> outer;
};
} // namespace

LoopPlan::LoopPlan(const Target &target, const Computation &c, const Computation *epilogue)
    : isRepeatable(!c.readsOutputs() && !overwritesInput(c, 0) &&
                   !(epilogue && overwritesInput(*epilogue, 1))) {
  Planner(target, c, epilogue, *this).run();
}
