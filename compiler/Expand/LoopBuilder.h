// Writes scalar loops over tensors in the shape of the C that they stand for.
#pragma once

#include "compiler/Support/Scalar.h"

namespace tensorc {

/// Tensors are values, so every construct takes the state that it changes and returns the new one.
class LoopBuilder {
public:
  using State = SmallVector<Value>;
  using Position = SmallVector<Scalar>;

  LoopBuilder(OpBuilder &builder, Location loc) : builder(builder), loc(loc) {}

  Scalar scalar(Value value) { return {builder, loc, value}; }
  Scalar index(int64_t number);
  Position sizes(Value tensor);
  Value empty(ArrayRef<Scalar> sizes, Type elementType);
  Scalar read(Value tensor, ArrayRef<Scalar> at);
  Value write(Value tensor, ArrayRef<Scalar> at, Value element);
  /// The first `count` rows of `tensor`, in `type`.
  Value takeRows(Value tensor, Scalar count, RankedTensorType type);

  /// Runs `body` for each index from `begin` up to `end`.
  State forRange(Scalar begin, Scalar end, State state, function_ref<State(Scalar, State)> body);
  /// Runs `body` for each position in a box of `sizes`, in row-major order.
  State forEach(ArrayRef<Scalar> sizes, State state, function_ref<State(Position, State)> body);
  State whileTrue(State state, function_ref<Scalar(State)> condition,
                  function_ref<State(State)> body);
  /// The state that `body` returns if `condition` holds, else `state`.
  State ifTrue(Scalar condition, State state, function_ref<State()> body);

  OpBuilder &builder;
  Location loc;
};

} // namespace tensorc
