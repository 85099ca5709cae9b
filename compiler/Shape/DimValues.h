// Turns Dims into SSA values.
#pragma once

#include "compiler/Shape/Condition.h"
#include "mlir/IR/Builders.h"

#include <map>

namespace tensorc {

/// Computes each Dim of a function once, on first use. Every op is placed right after the last of
/// its operands, so it dominates all the places where the Dim has a meaning, in any region. None of
/// these ops can trap. The sources of symbols must be attached to the function.
class DimValues {
public:
  explicit DimValues(Block &entry) : entry(entry) {}

  /// The value as an `index`.
  Value get(const Dim &dim);
  /// The value as an `index` or a signless integer. An `i1` says whether it is not 0.
  Value get(const Dim &dim, Type type);
  /// The value as an `i1`.
  Value get(const Condition &condition);
  /// An attribute for a constant, else the value.
  OpFoldResult getMixed(const Dim &dim);
  Value getConstant(TypedAttr attribute);

  /// Drops the values inside `op`, which is about to be erased.
  void forget(Operation *op);

private:
  Value compute(const Dim &dim);
  Value compute(const Dim::Atom &atom);
  Value compute(const Condition &condition);
  template <typename Op, typename... Args>
  Value create(ArrayRef<Value> operands, Args... args);
  template <typename Op>
  Value combine(Value a, Value b);

  Block &entry;
  DenseMap<Type, std::map<Dim, Value, Dim::Order>> values;
  DenseMap<Attribute, Value> constants;
};

} // namespace tensorc
