#include "compiler/Expand/Heap.h"

using namespace tensorc;
using State = LoopBuilder::State;

Scalar Heap::get(Value storage, Scalar slot) {
  return loops.read(storage, locate(slot)).to(slot.getType());
}

Value Heap::set(Value storage, Scalar slot, Scalar item) {
  return loops.write(storage, locate(slot), item.to(loops.builder.getI64Type()));
}

Value Heap::build(Value storage, Scalar size) {
  Scalar parents = size >> 1;
  return loops.forRange(loops.index(0), parents, {storage}, [&](Scalar done, State state) -> State {
    Scalar slot = parents - 1 - done;
    return {sink(state[0], size, slot, get(state[0], slot))};
  })[0];
}

Value Heap::sink(Value storage, Scalar size, Scalar slot, Scalar item) {
  // Each trip fills the hole: with its better child, which opens a hole there, or with the item.
  return loops.whileTrue(
      {storage, slot}, [&](State state) { return loops.scalar(state[1]) < size; },
      [&](State state) -> State {
        Scalar hole = loops.scalar(state[1]);
        Scalar first = hole * 2 + 1;
        Scalar left = min(first, size - 1);
        Scalar right = min(first + 1, size - 1);
        Scalar leftItem = get(state[0], left);
        Scalar rightItem = get(state[0], right);
        Scalar takesRight = outranks(rightItem, leftItem);
        Scalar child = select(takesRight, rightItem, leftItem);
        Scalar rises = outranks(child, item);
        rises = rises & (first < size);
        Value filled = set(state[0], hole, select(rises, child, item));
        return {filled, select(rises, select(takesRight, right, left), size)};
      })[0];
}

Value Heap::pop(Value storage, Scalar size) {
  Scalar root = loops.index(0);
  Scalar last = size - 1;
  Scalar item = get(storage, last);
  return sink(set(storage, last, get(storage, root)), last, root, item);
}
