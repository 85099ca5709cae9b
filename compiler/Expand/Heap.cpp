#include "compiler/Expand/Heap.h"

using namespace tensorc;
using State = LoopBuilder::State;

Formula Heap::get(Value storage, Formula slot) {
  return loops.read(storage, locate(slot)).to(slot.getType());
}

Value Heap::set(Value storage, Formula slot, Formula item) {
  return loops.write(storage, locate(slot), item.to(loops.builder.getI64Type()));
}

Value Heap::build(Value storage, Formula size) {
  Formula parents = size >> 1;
  return loops.forRange(loops.index(0), parents, {storage},
                        [&](Formula done, State state) -> State {
                          Formula slot = parents - 1 - done;
                          return {sink(state[0], size, slot, get(state[0], slot))};
                        })[0];
}

Value Heap::sink(Value storage, Formula size, Formula slot, Formula item) {
  // Each trip fills the hole: with its better child, which opens a hole there, or with the item.
  return loops.whileTrue(
      {storage, slot}, [&](State state) { return loops.scalar(state[1]) < size; },
      [&](State state) -> State {
        Formula hole = loops.scalar(state[1]);
        Formula first = hole * 2 + 1;
        Formula left = min(first, size - 1);
        Formula right = min(first + 1, size - 1);
        Formula leftItem = get(state[0], left);
        Formula rightItem = get(state[0], right);
        Formula takesRight = outranks(rightItem, leftItem);
        Formula child = select(takesRight, rightItem, leftItem);
        Formula rises = outranks(child, item);
        rises = rises & (first < size);
        Value filled = set(state[0], hole, select(rises, child, item));
        return {filled, select(rises, select(takesRight, right, left), size)};
      })[0];
}

Value Heap::pop(Value storage, Formula size) {
  Formula root = loops.index(0);
  Formula last = size - 1;
  Formula item = get(storage, last);
  return sink(set(storage, last, get(storage, root)), last, root, item);
}
