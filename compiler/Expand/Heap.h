// A binary heap of positions, kept in one line of an `i64` tensor.
#pragma once

#include "compiler/Expand/LoopBuilder.h"

namespace tensorc {

struct Heap {
  LoopBuilder &loops;
  /// Where a slot of the heap is in its tensor.
  function_ref<LoopBuilder::Position(Scalar slot)> locate;
  /// Whether the first item belongs nearer the top than the second: a strict total order.
  function_ref<Scalar(Scalar, Scalar)> outranks;

  Scalar get(Value storage, Scalar slot);
  Value set(Value storage, Scalar slot, Scalar item);
  /// Orders the first `size` slots as a heap, in linear time.
  Value build(Value storage, Scalar size);
  /// Puts `item` in `slot`, or as far below it as it belongs.
  Value sink(Value storage, Scalar size, Scalar slot, Scalar item);
  /// Moves the top to the last of `size` slots, and makes a heap of the rest.
  Value pop(Value storage, Scalar size);
};

} // namespace tensorc
