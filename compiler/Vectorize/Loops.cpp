// One loop of the op runs in vectors, as LoopPlan.h decides. Reductions are innermost and keep
// their sums in registers, a block at a time if they may be long.
//
// Along a parallel loop, the last vector steps back to end at the last element, so a size that is
// no multiple of the vector needs no second copy of the body. Only a size below one vector does,
// and takes masks. Along a reduction, each lane has a partial result, and the last vector is
// masked. Where masks are not enough (gathers, divisions, narrow types), the short part is scalar.

#include "compiler/Vectorize/Loops.h"

#include "compiler/Support/Formula.h"
#include "compiler/Support/SumBlocks.h"
#include "compiler/Vectorize/Branch.h"
#include "compiler/Vectorize/LoopPlan.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace tensorc;

/// Windows of up to this many taps are unrolled whole, and rows of larger ones.
static constexpr int64_t unrolledTaps = 9;
/// The rows whose long chains are interleaved. More than two spill as much as they gain.
static constexpr int64_t stackedRows = 2;
/// The most terms that one lane adds up before it passes the sum on to a wider total.
static constexpr int64_t blockTerms = 256;

namespace {
class LoopEmitter {
public:
  LoopEmitter(ImplicitLocOpBuilder &b, const Target &target, const Computation &c,
              const Computation *epilogue, ArrayRef<Index> start)
      : b(b), target(target), c(c), epilogue(epilogue), plan(target, c, epilogue), start(start),
        stop(c.sizes), point(c.sizes.size(), 0) {
    this->start.resize(c.sizes.size(), 0);
  }

  void emit() {
    Lanes lanes(b, target, plan.vectorLoop, plan.lanes);
    auto outer = llvm::filter_to_vector(c.parallelLoops, [&](unsigned loop) {
      return (lanes.count == 1 || loop != lanes.loop) && loop != plan.stackedLoop &&
             llvm::none_of(plan.jams, [&](LoopPlan::Jam jam) { return jam.loop == loop; });
    });
    auto emitInner = [&] {
      if (lanes.count == 1)
        emitPoint(lanes);
      else if (llvm::is_contained(c.reductionLoops, lanes.loop))
        emitAlongReduction(lanes);
      else
        emitAlongParallel(lanes);
    };
    forEach(outer, {}, [&](ValueRange) {
      if (plan.stackedLoop)
        emitStacked(emitInner);
      else if (plan.isJamInnermost)
        emitInner();
      else
        emitJammed(plan.jams, emitInner);
      return Values();
    });
  }

private:
  void emitStacked(function_ref<void()> emitInner) {
    const Index &begin = start[*plan.stackedLoop], &end = c.sizes[*plan.stackedLoop];
    Index whole = end - (end - begin) % stackedRows;
    auto emitInSteps = [&](const Index &from, const Index &to, int64_t step) {
      isStacked = step > 1;
      emitLoop(b, from, to, step, [&](const Index &i) {
        point[*plan.stackedLoop] = i;
        emitInner();
      });
    };
    emitInSteps(begin, whole, stackedRows);
    emitInSteps(whole, end, 1);
  }

  void emitJammed(ArrayRef<LoopPlan::Jam> pending, function_ref<void()> emitInner) {
    if (pending.empty())
      return emitInner();
    auto [loop, trips] = pending.front();
    const Index &begin = start[loop], &end = c.sizes[loop];
    Index size = end - begin;
    auto emitInSteps = [&](int64_t step) {
      jams.push_back({loop, step});
      emitLoop(b, begin, end, step, [&](const Index &i) {
        point[loop] = size.isMultipleOf(step) ? i : min(i, end - step);
        emitJammed(pending.drop_front(), emitInner);
      });
      jams.pop_back();
    };
    auto emitUpTo = [&](int64_t step) {
      emitIfLess(b, size, step, [&] { emitInSteps(1); }, [&] { emitInSteps(step); });
    };
    if (trips == 1)
      emitInSteps(1);
    else if (plan.transposesResult && trips > 4)
      emitIfLess(b, size, trips, [&] { emitUpTo(4); }, [&] { emitInSteps(trips); });
    else
      emitUpTo(trips);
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
    auto addBlocks = [&] {
      Values totals = mapSums(initial, [&](size_t i) { return widen(initial[i]); });
      totals = forEach(loops.take_front(blocks->loop), totals, [&](ValueRange carried) {
        return emitLoop(b, 0, c.sizes[cut], length, carried, addBlock);
      });
      return mapSums(totals, [&](size_t i) {
        return convertFloats(b, totals[i], getElementTypeOrSelf(initial[i]));
      });
    };
    // Widening would take most of the time of a short row.
    if (loops.size() == 1 && cut == lanes.loop && !c.sizes[cut].isConstant())
      return emitEither(
          b, Formula(b, b.getLoc(), c.sizes[cut].toValue(b)) <= length,
          [&] { return emitBlock(loops, initial); }, addBlocks);
    return addBlocks();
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

  /// Runs `body` with `point` at each of the trips that run side by side.
  void forEachJammed(function_ref<void(int64_t)> body) {
    Indices first = point;
    int64_t count = 1;
    for (LoopPlan::Jam jam : jams)
      count *= jam.trips;
    for (int64_t trip = 0; trip < count; ++trip) {
      int64_t rest = trip;
      for (auto [loop, trips] : llvm::reverse(jams)) {
        point[loop] = first[loop] + rest % trips;
        rest /= trips;
      }
      body(trip);
    }
    point = first;
  }

  /// Asks for what the lanes will read of the first input, some of its rows further on.
  void prefetch(const Lanes &lanes) {
    constexpr int64_t rowsAhead = 32;
    const StridedAccess &input = c.inputs[0];
    auto strides = llvm::reverse(input.strides);
    auto row = llvm::find_if(strides, [](const Index &step) { return step != 0 && step != 1; });
    if (row != strides.end())
      lanes.prefetch({input.buffer, input.offset + *row * rowsAhead, input.strides}, point);
  }

  /// The sums of all those trips, one point of the reductions further on.
  Values advance(const Lanes &lanes, ValueRange sums) {
    Values next;
    Indices first = point;
    forEachJammed([&](int64_t trip) {
      if (c.streams && llvm::all_of(jams, [&](LoopPlan::Jam jam) {
            return c.inputs[0].strides[jam.loop] != 0 || point[jam.loop] == first[jam.loop];
          }))
        prefetch(lanes);
      next.append(lanes.evaluate(c, point, sums.slice(trip * c.outputs.size(), c.outputs.size())));
    });
    return next;
  }

  bool canTranspose(const Lanes &lanes) const {
    return lanes.count > 1 && jams.back().trips % 4 == 0;
  }

  /// Applies the epilogue to the results of all those trips, and stores them.
  void finish(const Lanes &lanes, ValueRange results) {
    const Computation &last = epilogue ? *epilogue : c;
    auto getPoint = [&] { return ArrayRef(point).take_front(last.sizes.size()); };
    bool transposes = plan.transposesResult && canTranspose(lanes);
    bool interleaves = plan.interleavesResult && lanes.count > 1;
    Values rows;
    forEachJammed([&](int64_t trip) {
      Values own = results.slice(trip * c.outputs.size(), c.outputs.size());
      if (epilogue)
        own = lanes.evaluate(*epilogue, getPoint(), {}, own[0]);
      if (transposes || interleaves)
        return rows.push_back(own[0]);
      for (auto [value, output] : llvm::zip(own, last.outputs))
        lanes.store(value, output, getPoint());
    });
    if (transposes)
      lanes.storeTransposed(rows, last.outputs[0], getPoint());
    else if (interleaves)
      lanes.storeInterleaved(rows, last.outputs[0], getPoint());
  }

  /// The whole computation at one point of the parallel loops.
  void emitPoint(const Lanes &lanes) {
    if (isStacked)
      return lanes.runStacked(c, point, *plan.stackedLoop, stackedRows);
    Values results;
    if (c.isMap()) {
      Values firstInputs;
      if (plan.transposesInput && canTranspose(lanes))
        firstInputs = lanes.loadTransposed(c.inputs[0], point);
      forEachJammed([&](int64_t trip) {
        results.append(
            lanes.evaluate(c, point, {}, firstInputs.empty() ? Value() : firstInputs[trip]));
      });
      return finish(lanes, results);
    }
    forEachJammed([&](int64_t) { results.append(getInitialValues(lanes)); });
    finish(lanes, reduce(lanes, c.reductionLoops, results,
                         [&](ValueRange sums) { return advance(lanes, sums); }));
  }

  bool isMaskable(unsigned loop) const {
    return c.isMaskable(loop) && (!epilogue || epilogue->isMaskable(loop));
  }

  void emitAlongParallel(const Lanes &lanes) {
    const Index &begin = start[lanes.loop], &end = c.sizes[lanes.loop];
    auto emitAt = [&](const Lanes &chosen, const Index &position) {
      point[lanes.loop] = position;
      if (plan.isJamInnermost)
        emitJammed(plan.jams, [&] { emitPoint(chosen); });
      else
        emitPoint(chosen);
    };
    auto emitShort = [&](const Index &from) {
      Lanes single(b, target, lanes.loop, plan.registerLanes);
      if (isMaskable(lanes.loop) && !plan.jams.empty())
        emitLoop(b, from, end, single.count,
                 [&](const Index &i) { emitAt(single.masked(end - i), i); });
      else if (isMaskable(lanes.loop))
        emitAt(lanes.masked(end - from), from);
      else
        emitLoop(b, from, end, 1, [&](const Index &i) { emitAt(lanes.scalar(), i); });
    };
    Index size = end - begin;
    if (size.isMultipleOf(lanes.count))
      return emitLoop(b, begin, end, lanes.count, [&](const Index &i) { emitAt(lanes, i); });
    if (!plan.isRepeatable) {
      Index whole = end - size % lanes.count;
      emitLoop(b, begin, whole, lanes.count, [&](const Index &i) { emitAt(lanes, i); });
      return emitIfLess(b, whole, end, [&] { emitShort(whole); });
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
        return advance(chosen, current);
      });
    };
    Values partial;
    forEachJammed([&](int64_t) {
      for (size_t output = 0; output < c.outputs.size(); ++output)
        partial.push_back(lanes.spread(arith::ConstantOp::create(
            b, *arith::getNeutralElement(findCombiner(c, output, target)))));
    });
    auto emitLine = [&](ValueRange carried) {
      Index to = stop[lanes.loop], last = to == size ? whole : min(whole, to);
      Values sums = emitRun(lanes, start[lanes.loop], last, carried);
      if (!masks || whole == size)
        return sums;
      return emitLoop(b, last, to, lanes.count, sums, [&](const Index &i, ValueRange current) {
        point[lanes.loop] = i;
        Lanes tail = lanes.masked(size - i);
        Values next = advance(tail, current);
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
    Values results;
    forEachJammed([&](int64_t) { results.append(getInitialValues(lanes.scalar())); });
    for (auto [position, result] : llvm::enumerate(results)) {
      Operation *combiner = findCombiner(c, position % c.outputs.size(), target);
      result = lanes.apply(combiner, {result, foldLanes(lanes, combiner, partial[position])});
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
  LoopPlan plan;
  /// The range of each loop that is being emitted, and the position in it.
  Indices start, stop, point;
  /// The trips that run side by side in the code that is being emitted.
  SmallVector<LoopPlan::Jam> jams;
  bool isStacked = false;
};
} // namespace

void tensorc::emitVectorLoops(ImplicitLocOpBuilder &b, const Target &target,
                              const Computation &computation, const Computation *epilogue,
                              ArrayRef<Index> start) {
  LoopEmitter(b, target, computation, epilogue, start).emit();
}
