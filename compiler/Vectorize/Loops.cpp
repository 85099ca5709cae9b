// One loop of the op runs in vectors: the one along which memory is cheapest to walk. Reductions
// are innermost and keep their sums in registers, a block at a time if they may be long.
//
// Along a parallel loop, the last vector steps back to end at the last element, so a size that is
// no multiple of the vector needs no second copy of the body. Only a size below one vector does,
// and takes masks. Along a reduction, each lane has a partial result, and the last vector is
// masked. Where masks are not enough (gathers, divisions, narrow types), the short part is scalar.

#include "compiler/Vectorize/Loops.h"

#include "compiler/Support/Constants.h"
#include "compiler/Support/SumBlocks.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace tensorc;

static constexpr int64_t dynamicSizeGuess = 128;
/// Windows of up to this many taps are unrolled whole, and rows of larger ones.
static constexpr int64_t unrolledTaps = 9;
static constexpr int64_t jammedTrips = 4;
/// The rows whose long chains are interleaved. More than two spill as much as they gain.
static constexpr int64_t stackedRows = 2;
/// The most terms that one lane adds up before it passes the sum on to a wider total.
static constexpr int64_t blockTerms = 256;

/// The op that folds one more value into this output, if partial results may be folded with it too.
static Operation *findCombiner(const Computation &c, size_t output, const Target &target) {
  BlockArgument current = c.body->getArgument(c.inputs.size() + output);
  Value next = c.body->getTerminator()->getOperand(output);
  Operation *combiner = next.getDefiningOp();
  if (!current.hasOneUse() || *current.user_begin() != combiner || !next.hasOneUse() ||
      !arith::getNeutralElement(combiner) ||
      (target.strictMath && isa<arith::AddFOp, arith::MulFOp>(combiner)))
    return nullptr;
  return combiner;
}

namespace {
class LoopEmitter {
public:
  LoopEmitter(ImplicitLocOpBuilder &b, const Target &target, const Computation &c,
              const Computation *epilogue, ArrayRef<Index> start)
      : b(b), target(target), c(c), epilogue(epilogue), start(start), stop(c.sizes),
        point(c.sizes.size(), 0) {
    this->start.resize(c.sizes.size(), 0);
  }

  void emit() {
    Lanes lanes = chooseLanes();
    bool alongReduction = lanes.count > 1 && llvm::is_contained(c.reductionLoops, lanes.loop);
    auto outer = llvm::filter_to_vector(
        c.parallelLoops, [&](unsigned loop) { return lanes.count == 1 || loop != lanes.loop; });
    auto emitInner = [&] {
      if (lanes.count == 1)
        emitPoint(lanes);
      else if (alongReduction)
        emitAlongReduction(lanes);
      else
        emitAlongParallel(lanes);
    };
    if (unsigned *across = findTransposedLoop(outer, lanes)) {
      jammedLoop = *across;
      outer.erase(across);
    } else if (lanes.count > 1 && !alongReduction && canJam(outer)) {
      jammedLoop = outer.pop_back_val();
    } else if (lanes.count > 1 && !outer.empty() && isLongChain()) {
      stackedLoop = outer.pop_back_val();
    }
    forEach(outer, {}, [&](ValueRange) {
      if (jammedLoop)
        emitJammed(emitInner);
      else if (stackedLoop)
        emitStacked(emitInner);
      else
        emitInner();
      return Values();
    });
  }

private:
  /// The instructions for one vector along `loop`, or none if the loop cannot be vectorised.
  std::optional<double> getCost(unsigned loop, int64_t lanes) const {
    auto getAccessCost = [&](const StridedAccess &access) -> double {
      return access.strides[loop] == 0 || access.strides[loop] == 1 ? 1.0 : 2.0 * double(lanes);
    };
    double depth = 1, cost = double(c.body->getOperations().size());
    for (unsigned reduction : c.reductionLoops)
      depth *= double(std::max<int64_t>(c.sizes[reduction].estimate(dynamicSizeGuess), 1));
    for (const StridedAccess &input : c.inputs)
      cost += getAccessCost(input);
    if (llvm::is_contained(c.reductionLoops, loop)) {
      for (size_t output = 0; output < c.outputs.size(); ++output)
        if (!findCombiner(c, output, target))
          return std::nullopt;
      return cost + 8 * double(lanes) / depth;
    }
    for (const StridedAccess &output : epilogue ? epilogue->outputs : c.outputs)
      cost += getAccessCost(output) / depth;
    return cost;
  }

  Lanes chooseLanes() const {
    if (!c.isVectorizable() || (epilogue && !epilogue->isVectorizable()))
      return {b, target, 0, 1};
    int64_t elementBytes = 4;
    for (const StridedAccess &access : llvm::concat<const StridedAccess>(c.inputs, c.outputs))
      elementBytes = std::max(elementBytes, getElementBytes(access.getElementType()));
    int64_t native = target.getVectorBytes() / elementBytes;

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
    if (!best)
      return {b, target, 0, 1};
    int64_t count = std::min(native * getRegisterCount(*best, native), getLaneLimit(*best));
    return {b, target, *best, count};
  }

  /// Several registers side by side hide the latency of a chain of dependent instructions.
  int64_t getRegisterCount(unsigned loop, int64_t native) const {
    bool isContiguous =
        llvm::all_of(llvm::concat<const StridedAccess>(c.inputs, c.outputs),
                     [&](auto &a) { return a.strides[loop] == 0 || a.strides[loop] == 1; });
    if (!isContiguous || !c.body->getOps<memref::LoadOp>().empty() || c.outputs.size() > 2)
      return 1;
    if (c.parallelLoops.size() == 1 && isLongChain() &&
        c.sizes[loop].estimate(INT32_MAX) >= 8 * native)
      return 4;
    return !c.reductionLoops.empty() && c.parallelLoops.size() <= 1 &&
                   c.sizes[loop].isMultipleOf(4 * native)
               ? 4
               : 2;
  }

  int64_t getLaneLimit(unsigned loop) const {
    int64_t size = c.sizes[loop].estimate(INT32_MAX);
    // Partial results are folded by halves. Three lanes are cheaper than two vectors of two.
    return size < 4 && !llvm::is_contained(c.reductionLoops, loop)
               ? size
               : int64_t(llvm::bit_floor(uint64_t(size)));
  }

  /// Whether the innermost of these loops can run several trips side by side, which pays for a
  /// reduction: neighbouring windows share their weights and most of their inputs.
  bool canJam(ArrayRef<unsigned> outer) const {
    return !outer.empty() && !c.reductionLoops.empty() && isRepeatable() && c.outputs.size() == 1 &&
           c.sizes[outer.back()].estimate(jammedTrips) >= jammedTrips;
  }

  /// The loop along which the first input of an elementwise op is contiguous, where that is not
  /// the loop of the lanes. Running four of its trips side by side turns the loads into vectors.
  unsigned *findTransposedLoop(MutableArrayRef<unsigned> outer, const Lanes &lanes) const {
    if (!c.reductionLoops.empty() || c.inputs.empty() || lanes.count % jammedTrips != 0 ||
        !isRepeatable() || llvm::any_of(c.initialValues, [](Value v) { return bool(v); }) ||
        llvm::any_of(start, [](const Index &first) { return first != 0; }))
      return nullptr;
    const Indices &strides = c.inputs[0].strides;
    unsigned *found = llvm::find_if(outer, [&](unsigned loop) {
      return strides[loop] == 1 && c.sizes[loop].estimate(jammedTrips) >= jammedTrips;
    });
    return found == outer.end() || strides[lanes.loop] == 0 || strides[lanes.loop] == 1 ? nullptr
                                                                                        : found;
  }

  /// Whether the op is an elementwise one that waits on its own results, as exp does. A processor
  /// overlaps too few trips of such a loop, unless their instructions are interleaved.
  bool isLongChain() const {
    return c.reductionLoops.empty() && !epilogue && !readsOutputs() &&
           llvm::none_of(c.initialValues, [](Value v) { return bool(v); }) &&
           c.body->getOps<linalg::IndexOp>().empty() && c.body->getOps<memref::LoadOp>().empty() &&
           llvm::any_of(*c.body, llvm::IsaPred<math::ExpOp, math::ErfOp, math::TanhOp>);
  }

  void emitStacked(function_ref<void()> emitInner) {
    const Index &begin = start[*stackedLoop], &end = c.sizes[*stackedLoop];
    Index whole = end - (end - begin) % stackedRows;
    auto emitInSteps = [&](const Index &from, const Index &to, int64_t step) {
      trips = step;
      emitLoop(b, from, to, step, [&](const Index &i) {
        point[*stackedLoop] = i;
        emitInner();
      });
    };
    emitInSteps(begin, whole, stackedRows);
    emitInSteps(whole, end, 1);
  }

  void emitJammed(function_ref<void()> emitInner) {
    const Index &size = c.sizes[*jammedLoop];
    auto emitInSteps = [&](int64_t step) {
      trips = step;
      emitLoop(b, 0, size, step, [&](const Index &i) {
        point[*jammedLoop] = size.isMultipleOf(step) ? i : min(i, size - step);
        emitInner();
      });
    };
    emitIfLess(b, size, jammedTrips, [&] { emitInSteps(1); }, [&] { emitInSteps(jammedTrips); });
  }

  /// Runs `body` with `point` at each position of these loops, carrying values through.
  Values forEach(ArrayRef<unsigned> loops, ValueRange carried,
                 function_ref<Values(ValueRange)> body) {
    if (loops.empty())
      return body(carried);
    unsigned loop = loops.front();
    int64_t taps = 1;
    for (unsigned inner : loops)
      taps *= llvm::is_contained(c.reductionLoops, inner)
                  ? std::min(c.sizes[inner].estimate(INT32_MAX), unrolledTaps + 1)
                  : unrolledTaps + 1;
    auto trip = [&](const Index &i, ValueRange values) {
      point[loop] = i;
      return forEach(loops.drop_front(), values, body);
    };
    Values results = emitLoop(b, start[loop], stop[loop], 1, carried, trip,
                              loops.size() < 4 && taps <= unrolledTaps ? unrolledTaps : 1);
    point[loop] = 0;
    return results;
  }

  /// Runs the reduction `loops` by calling `emitBlock`, which runs the innermost of them that it is
  /// given over their present ranges. `initial` holds each output once for every jammed trip.
  Values reduceInBlocks(const Lanes &lanes, ArrayRef<unsigned> loops, ValueRange initial,
                        function_ref<Values(ArrayRef<unsigned>, ValueRange)> emitBlock) {
    auto isSum = [&](size_t position) {
      return isa_and_present<arith::AddFOp>(findCombiner(c, position % c.outputs.size(), target));
    };
    auto getStep = [&](unsigned loop) { return loop == lanes.loop ? lanes.count : 1; };
    std::optional<SumBlocks> blocks = SumBlocks::plan(
        llvm::map_to_vector(loops,
                            [&](unsigned loop) { return ceilDiv(stop[loop], getStep(loop)); }),
        blockTerms);
    if (!blocks || llvm::none_of(llvm::seq(initial.size()), isSum))
      return emitBlock(loops, initial);

    auto mapSums = [&](ValueRange values, function_ref<Value(size_t)> replace) {
      return llvm::map_to_vector(llvm::seq(values.size()),
                                 [&](size_t i) { return isSum(i) ? replace(i) : values[i]; });
    };
    auto widen = [&](Value sum) { return convertFloats(b, sum, b.getF64Type()); };
    unsigned cut = loops[blocks->loop];
    int64_t length = blocks->length * getStep(cut);
    auto addBlock = [&](const Index &first, ValueRange totals) {
      llvm::SaveAndRestore from(start[cut], first), to(stop[cut], min(first + length, stop[cut]));
      Values sums =
          emitBlock(loops.drop_front(blocks->loop), mapSums(totals, [&](size_t i) {
                      return arith::ConstantOp::create(b, b.getZeroAttr(initial[i].getType()));
                    }));
      return mapSums(sums,
                     [&](size_t i) { return arith::AddFOp::create(b, totals[i], widen(sums[i])); });
    };
    Values totals = mapSums(initial, [&](size_t i) { return widen(initial[i]); });
    totals = forEach(loops.take_front(blocks->loop), totals, [&](ValueRange carried) {
      return emitLoop(b, 0, c.sizes[cut], length, carried, addBlock);
    });
    return mapSums(totals, [&](size_t i) {
      return convertFloats(b, totals[i], getElementTypeOrSelf(initial[i]));
    });
  }

  /// The same, where `body` takes one point of the loops.
  Values reduce(const Lanes &lanes, ArrayRef<unsigned> loops, ValueRange initial,
                function_ref<Values(ValueRange)> body) {
    return reduceInBlocks(lanes, loops, initial, [&](ArrayRef<unsigned> inner, ValueRange sums) {
      return forEach(inner, sums, body);
    });
  }

  Values getInitialValues(const Lanes &lanes) {
    Values values;
    for (auto [initial, output] : llvm::zip(c.initialValues, c.outputs))
      values.push_back(lanes.spread(initial ? initial : lanes.load(output, point)));
    return values;
  }

  void finish(const Lanes &lanes, ValueRange results) {
    if (epilogue)
      return lanes.run(*epilogue, ArrayRef(point).take_front(epilogue->sizes.size()), results[0]);
    for (auto [result, output] : llvm::zip(results, c.outputs))
      lanes.store(result, output, point);
  }

  bool readsOutputs() const {
    return llvm::any_of(llvm::enumerate(c.initialValues), [&](auto entry) {
      return !entry.value() && !c.body->getArgument(c.inputs.size() + entry.index()).use_empty();
    });
  }

  /// Whether computing a point twice gives the same results, so that steps may overlap.
  bool isRepeatable() const {
    auto overwritesInput = [](const Computation &op, size_t skipped) {
      return llvm::any_of(llvm::drop_begin(op.inputs, skipped), [&](const StridedAccess &input) {
        return llvm::any_of(
            op.outputs, [&](const StridedAccess &output) { return output.buffer == input.buffer; });
      });
    };
    return !readsOutputs() && !overwritesInput(c, 0) &&
           !(epilogue && overwritesInput(*epilogue, 1));
  }

  /// Runs `body` with `point` at each of the trips that run side by side.
  void forEachJammed(function_ref<void(int64_t)> body) {
    if (!jammedLoop)
      return body(0);
    Index first = point[*jammedLoop];
    for (int64_t trip = 0; trip < trips; ++trip) {
      point[*jammedLoop] = first + trip;
      body(trip);
    }
    point[*jammedLoop] = first;
  }

  /// The whole computation at one point of the parallel loops.
  void emitPoint(const Lanes &lanes) {
    if (stackedLoop && trips > 1)
      return lanes.runStacked(c, point, *stackedLoop, trips);
    if (c.reductionLoops.empty() && !readsOutputs() &&
        llvm::none_of(c.initialValues, [](Value v) { return bool(v); })) {
      Values firstInputs(trips);
      if (trips > 1 && lanes.count > 1)
        firstInputs = lanes.loadTransposed(c.inputs[0], point);
      return forEachJammed(
          [&](int64_t trip) { finish(lanes, lanes.evaluate(c, point, {}, firstInputs[trip])); });
    }
    size_t outputs = c.outputs.size();
    Values sums;
    forEachJammed([&](int64_t) { sums.append(getInitialValues(lanes)); });
    sums = reduce(lanes, c.reductionLoops, sums, [&](ValueRange current) {
      Values next;
      forEachJammed([&](int64_t trip) {
        next.append(lanes.evaluate(c, point, current.slice(trip * outputs, outputs)));
      });
      return next;
    });
    forEachJammed(
        [&](int64_t trip) { finish(lanes, ValueRange(sums).slice(trip * outputs, outputs)); });
  }

  bool isMaskable(unsigned loop) const {
    return c.isMaskable(loop) && (!epilogue || epilogue->isMaskable(loop));
  }

  void emitAlongParallel(const Lanes &lanes) {
    const Index &begin = start[lanes.loop], &end = c.sizes[lanes.loop];
    auto emitAt = [&](const Lanes &chosen, const Index &position) {
      point[lanes.loop] = position;
      emitPoint(chosen);
    };
    auto emitShort = [&](const Index &from) {
      if (isMaskable(lanes.loop))
        emitAt(lanes.masked(end - from), from);
      else
        emitLoop(b, from, end, 1, [&](const Index &i) { emitAt(lanes.scalar(), i); });
    };
    Index size = end - begin;
    if (size.isMultipleOf(lanes.count))
      return emitLoop(b, begin, end, lanes.count, [&](const Index &i) { emitAt(lanes, i); });
    if (!isRepeatable()) {
      Index whole = end - size % lanes.count;
      emitLoop(b, begin, whole, lanes.count, [&](const Index &i) { emitAt(lanes, i); });
      return emitShort(whole);
    }
    emitIfLess(
        b, size, lanes.count, [&] { emitShort(begin); },
        [&] {
          Index last = end - lanes.count;
          emitLoop(b, begin, end, lanes.count,
                   [&](const Index &i) { emitAt(lanes, min(i, last)); });
        });
  }

  void emitAlongReduction(const Lanes &lanes) {
    auto others =
        llvm::filter_to_vector(c.reductionLoops, [&](unsigned loop) { return loop != lanes.loop; });
    const Index &size = c.sizes[lanes.loop];
    Index whole = size - size % lanes.count;
    bool masks = c.isMaskable(lanes.loop);
    auto emitRun = [&](const Lanes &chosen, const Index &from, const Index &to, ValueRange sums) {
      return emitLoop(b, from, to, chosen.count, sums, [&](const Index &i, ValueRange current) {
        point[lanes.loop] = i;
        return chosen.evaluate(c, point, current);
      });
    };
    Values partial;
    for (size_t output = 0; output < c.outputs.size(); ++output)
      partial.push_back(lanes.spread(arith::ConstantOp::create(
          b, *arith::getNeutralElement(findCombiner(c, output, target)))));
    auto emitLine = [&](ValueRange carried) {
      Index to = stop[lanes.loop], last = to == size ? whole : min(whole, to);
      Values sums = emitRun(lanes, start[lanes.loop], last, carried);
      if (!masks || whole == size)
        return sums;
      return emitLoop(b, last, to, lanes.count, sums, [&](const Index &i, ValueRange current) {
        point[lanes.loop] = i;
        Lanes tail = lanes.masked(size - i);
        Values next = tail.evaluate(c, point, current);
        for (auto [value, previous] : llvm::zip(next, current))
          value = tail.blend(value, previous);
        return next;
      });
    };
    SmallVector<unsigned> loops = others;
    loops.push_back(lanes.loop);
    partial = reduceInBlocks(lanes, loops, partial, [&](ArrayRef<unsigned> inner, ValueRange sums) {
      return forEach(inner.drop_back(), sums, emitLine);
    });

    point[lanes.loop] = 0;
    Values results = getInitialValues(lanes.scalar());
    for (auto [output, result] : llvm::enumerate(results)) {
      Operation *combiner = findCombiner(c, output, target);
      result = lanes.apply(combiner, {result, foldLanes(lanes, combiner, partial[output])});
    }
    if (!masks)
      results = reduce(lanes.scalar(), others, results,
                       [&](ValueRange sums) { return emitRun(lanes.scalar(), whole, size, sums); });
    finish(lanes.scalar(), results);
  }

  Value foldLanes(const Lanes &lanes, Operation *combiner, Value vector) {
    for (int64_t half = lanes.count / 2; half > 0; half /= 2) {
      auto take = [&](int64_t first) -> Value {
        return vector::ShuffleOp::create(b, vector, vector,
                                         llvm::to_vector(llvm::seq(first, first + half)));
      };
      vector = lanes.apply(combiner, {take(0), take(half)});
    }
    return vector::ExtractOp::create(b, vector, 0);
  }

  ImplicitLocOpBuilder &b;
  const Target &target;
  const Computation &c;
  const Computation *epilogue;
  /// The range of each loop that is being emitted, and the position in it.
  Indices start, stop, point;
  /// The loop of which `trips` trips run side by side.
  std::optional<unsigned> jammedLoop, stackedLoop;
  int64_t trips = 1;
};
} // namespace

void tensorc::emitVectorLoops(ImplicitLocOpBuilder &b, const Target &target,
                              const Computation &computation, const Computation *epilogue,
                              ArrayRef<Index> start) {
  LoopEmitter(b, target, computation, epilogue, start).emit();
}
