// Writes scalar loops over tensors in the shape of the C that they stand for.
#pragma once

#include "compiler/Support/Formula.h"

namespace tensorc {

/// Tensors are values, so every construct takes the state that it changes and returns the new one.
class LoopBuilder {
public:
  using State = SmallVector<Value>;
  using Position = SmallVector<Formula>;

  LoopBuilder(OpBuilder &builder, Location loc) : builder(builder), loc(loc) {}

  Formula scalar(Value value) { return {builder, loc, value}; }
  Formula index(int64_t number);
  Position sizes(Value tensor);
  Value empty(ArrayRef<Formula> sizes, Type elementType);
  Formula read(Value tensor, ArrayRef<Formula> at);
  Value write(Value tensor, ArrayRef<Formula> at, Value element);
  /// The first `count` rows of `tensor`, in `type`.
  Value takeRows(Value tensor, Formula count, RankedTensorType type);

  /// Runs `body` for each index from `begin` up to `end`.
  State forRange(Formula begin, Formula end, State state, function_ref<State(Formula, State)> body);
  /// Runs `body` for each position in a box of `sizes`, in row-major order.
  State forEach(ArrayRef<Formula> sizes, State state, function_ref<State(Position, State)> body);
  State whileTrue(State state, function_ref<Formula(State)> condition,
                  function_ref<State(State)> body);

  OpBuilder &builder;
  Location loc;
};

} // namespace tensorc
