// Lets a loop that appends to a tensor on each trip write in place, so that it takes linear time.
//
//   while (more)                      do
//     stack = concat(stack, row)  =>    stack = a copy with room for twice the trips so far
//                                       while (more && there is room)
//                                         stack[trips++] = row
//                                     while (there is no room)
//
// It takes two loops, because bufferization copies on every trip a tensor that any trip replaces.
// Legal when the test is pure, and nothing but the concatenation reads the stack's elements.

#include "compiler/Expand/LoopBuilder.h"
#include "compiler/Expand/Passes.h"
#include "compiler/Support/Generics.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tensorc {
#define GEN_PASS_DEF_RESERVESTACKSPASS
#include "compiler/Expand/Passes.h.inc"
} // namespace tensorc

using namespace tensorc;
using State = LoopBuilder::State;

static constexpr int64_t firstTrips = 4;

namespace {
struct Stack {
  /// Among the loop's operands.
  unsigned position;
  tensor::ConcatOp append;
  int64_t axis;
  /// What each trip adds along the axis.
  int64_t growth;
  /// The size of that axis before the loop.
  Value initialLength;

  Formula getLength(Formula trips) const {
    return trips * growth + Formula(trips.getBuilder(), trips.getLoc(), initialLength);
  }
};
} // namespace

static SmallVector<Stack> matchStacks(scf::WhileOp loop) {
  scf::ConditionOp test = loop.getConditionOp();
  auto isCarried = [&](Value value) {
    return llvm::is_contained(loop.getBeforeArguments(), value);
  };
  if (!llvm::all_of(*loop.getBeforeBody(), [](Operation &op) { return isMemoryEffectFree(&op); }) ||
      !llvm::all_of(test.getArgs(), isCarried))
    return {};
  SmallVector<Stack> stacks;
  for (auto [passed, argument] : llvm::zip(test.getArgs(), loop.getAfterArguments())) {
    unsigned position = cast<BlockArgument>(passed).getArgNumber();
    auto append = loop.getYieldOp().getOperand(position).getDefiningOp<tensor::ConcatOp>();
    if (!append || append.getNumOperands() != 2 || append.getOperand(0) != argument ||
        !append->hasOneUse() || !argument.hasOneUse() || !passed.hasOneUse())
      continue;
    auto axis = static_cast<int64_t>(append.getDim());
    if (int64_t growth = cast<ShapedType>(append.getOperand(1).getType()).getDimSize(axis);
        growth > 0)
      stacks.push_back({position, append, axis, growth});
  }
  return stacks;
}

/// The operand of the loop that each argument of its body, and each of its results, stands for.
static SmallVector<unsigned> getPassedPositions(scf::WhileOp loop) {
  return llvm::map_to_vector(loop.getConditionOp().getArgs(),
                             [](Value value) { return cast<BlockArgument>(value).getArgNumber(); });
}

/// Writes `part` into `whole`, from `offset` on along `axis`.
static Value insertAt(ImplicitLocOpBuilder &b, Value part, Value whole, int64_t axis,
                      OpFoldResult offset) {
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), part);
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0));
  SmallVector<OpFoldResult> steps(sizes.size(), b.getIndexAttr(1));
  offsets[axis] = offset;
  return tensor::InsertSliceOp::create(b, part, whole, offsets, sizes, steps);
}

static SmallVector<OpFoldResult> getSizesWith(ImplicitLocOpBuilder &b, Value tensor, int64_t axis,
                                              Value length) {
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), tensor);
  sizes[axis] = length;
  return sizes;
}

/// Moves the regions of `loop` into one that stops after `room` trips in all. The last entry of
/// `state` counts them.
static State emitFilling(LoopBuilder &loops, ImplicitLocOpBuilder &b, scf::WhileOp loop,
                         ArrayRef<Stack> stacks, const State &state, Formula room) {
  auto takeOps = [&](Block *from, ValueRange arguments) {
    for (auto [argument, value] : llvm::zip(from->getArguments(), arguments))
      argument.replaceAllUsesWith(value);
    b.getBlock()->getOperations().splice(b.getInsertionPoint(), from->getOperations(),
                                         from->begin(), std::prev(from->end()));
  };
  SmallVector<unsigned> passed = getPassedPositions(loop);
  return loops.whileTrue(
      state,
      [&](State carried) {
        takeOps(loop.getBeforeBody(), carried);
        return loops.scalar(loop.getConditionOp().getCondition()) &
               (loops.scalar(carried.back()) < room);
      },
      [&](State carried) {
        takeOps(loop.getAfterBody(),
                llvm::map_to_vector(passed, [&](unsigned position) { return carried[position]; }));
        Formula trips = loops.scalar(carried.back());
        State next(loop.getYieldOp().getOperands());
        for (Stack stack : stacks)
          next[stack.position] = insertAt(b, stack.append.getOperand(1), carried[stack.position],
                                          stack.axis, Value(stack.getLength(trips)));
        next.push_back(trips + 1);
        return next;
      });
}

static void reserveStacks(scf::WhileOp loop, MutableArrayRef<Stack> stacks) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  LoopBuilder loops(b, loop.getLoc());
  State initial(loop.getInits());
  for (Stack &stack : stacks)
    stack.initialLength = loops.sizes(initial[stack.position])[stack.axis];
  SmallVector<unsigned> passed = getPassedPositions(loop);
  initial.append(2, loops.index(0)); // The trips so far, and those that there is room for.
  State final = loops.whileTrue(
      initial,
      [&](State state) { return loops.scalar(state.end()[-2]) == loops.scalar(state.back()); },
      [&](State state) {
        Formula room = loops.scalar(state.pop_back_val()) * 2 + firstTrips;
        for (const Stack &stack : stacks) {
          Value &full = state[stack.position];
          Value roomy =
              tensor::EmptyOp::create(b, getSizesWith(b, full, stack.axis, stack.getLength(room)),
                                      getElementTypeOrSelf(full));
          full = insertAt(b, full, roomy, stack.axis, b.getIndexAttr(0));
        }
        state = emitFilling(loops, b, loop, stacks, state, room);
        state.push_back(room);
        return state;
      });
  for (const Stack &stack : stacks) {
    Value &roomy = final[stack.position];
    auto sizes = getSizesWith(b, roomy, stack.axis, stack.getLength(loops.scalar(final.end()[-2])));
    roomy = tensor::ExtractSliceOp::create(
        b, roomy, SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(0)), sizes,
        SmallVector<OpFoldResult>(sizes.size(), b.getIndexAttr(1)));
  }
  for (auto [result, position] : llvm::zip(loop.getResults(), passed))
    result.replaceAllUsesWith(final[position]);
  loop.erase();
  for (Stack &stack : stacks)
    stack.append.erase();
}

namespace {
struct ReserveStacksPass : tensorc::impl::ReserveStacksPassBase<ReserveStacksPass> {
  void runOnOperation() override {
    for (scf::WhileOp loop : collect<scf::WhileOp>(getOperation()))
      if (SmallVector<Stack> stacks = matchStacks(loop); !stacks.empty())
        reserveStacks(loop, stacks);
  }
};
} // namespace
