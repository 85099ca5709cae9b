// A binary heap of positions, kept in one line of an `i64` tensor.
#pragma once

#include "compiler/Expand/LoopBuilder.h"

namespace tensorc {

struct Heap {
  LoopBuilder &loops;
  /// Where a slot of the heap is in its tensor.
  function_ref<LoopBuilder::Position(Formula slot)> locate;
  /// Whether the first item belongs nearer the top than the second: a strict total order.
  function_ref<Formula(Formula, Formula)> outranks;

  Formula get(Value storage, Formula slot);
  Value set(Value storage, Formula slot, Formula item);
  /// Orders the first `size` slots as a heap, in linear time.
  Value build(Value storage, Formula size);
  /// Puts `item` in `slot`, or as far below it as it belongs.
  Value sink(Value storage, Formula size, Formula slot, Formula item);
  /// Moves the top to the last of `size` slots, and makes a heap of the rest.
  Value pop(Value storage, Formula size);
};

} // namespace tensorc
