// Recovers Dims from the IR: what each integer and each tensor's size is, in terms of the rest.
#pragma once

#include "compiler/Shape/Condition.h"
#include "mlir/IR/OpDefinition.h"

namespace tensorc {

/// Answers on demand and remembers its answers, so it must not outlive a value that it has seen.
/// What it cannot see through becomes a symbol whose source is that value. The sources of an
/// answer's symbols dominate the value that was asked about.
class DimAnalysis {
public:
  /// The signed value of an integer or index. An `i1` is 0 or 1.
  Dim get(OpFoldResult scalar);
  Shape get(ArrayRef<OpFoldResult> scalars);
  Condition getCondition(Value boolean);
  Dim getSize(Value tensor, int64_t axis);
  Shape getShape(Value tensor);
  /// An element of an integer tensor, if one formula gives it for all values of the symbols in
  /// `indices`. `simplify` is tried on the elements of a list, before they are compared.
  std::optional<Dim> getElement(Value tensor, ArrayRef<Dim> indices,
                                function_ref<Dim(const Dim &)> simplify = nullptr);

  /// Overrides the answer for `scalar`. Answers that were derived from it earlier stay.
  void set(Value scalar, const Dim &dim);

private:
  /// A value, and the axis whose size is meant or `itself`.
  using Key = std::pair<Value, int64_t>;
  static constexpr int64_t itself = -1;

  Dim lookup(Key key);
  void remember(Key key, const Dim &dim);
  std::optional<Dim> deriveScalar(Value scalar);
  std::optional<Dim> deriveArgument(BlockArgument argument);

  std::optional<Dim> deriveSize(Value tensor, int64_t axis);
  std::optional<Dim> deriveInputSize(BlockArgument input, int64_t axis);
  std::optional<Dim> deriveLoopSize(Operation *loop, Value tensor, int64_t axis);
  void solveCarriedSizes(Operation *loop);

  DenseMap<Key, Dim> known;
  /// The keys of `known` in the order of their arrival, so that a wrong guess can be undone.
  SmallVector<Key> trail;
  DenseSet<Operation *> solvedLoops;
  int depth = 0;
};

/// Whether `value` is defined in a region of `op`.
bool isDefinedInside(Value value, Operation *op);

/// Whether `dim` can be computed before `op`, because no source of its symbols is inside it.
bool isKnownOutside(const Dim &dim, Operation *op);

/// `dim` with `value` in place of the symbol `variable`.
Dim substitute(const Dim &dim, const Dim &variable, const Dim &value);
Condition substitute(const Condition &condition, const Dim &variable, const Dim &value);

/// `operands` are the values of the expression's `dimCount` dimensions, and then of its symbols.
Dim evaluate(AffineExpr expr, ArrayRef<Dim> operands, unsigned dimCount = 0);

/// The values `first + step * n`.
struct Progression {
  Dim first;
  Dim step;

  Dim at(const Dim &n) const { return first + step * n; }
  /// Succeeds if `dim` is linear in the symbol `variable`.
  static std::optional<Progression> match(const Dim &dim, const Dim &variable);
  /// Succeeds if neighbours differ by the same amount.
  static std::optional<Progression> match(ArrayRef<Dim> values);
};

} // namespace tensorc
