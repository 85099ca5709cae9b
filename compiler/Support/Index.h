// Index arithmetic and loops for the passes that generate kernel code.
#pragma once

#include "compiler/Support/Llvm.h"
#include "mlir/IR/Builders.h"

#include <optional>

namespace tensorc {

/// A size, stride or offset: a constant times a product of SSA values. Products stay symbolic, so
/// that strides can be compared; every other operation emits `arith` ops where the builder stands,
/// unless it folds.
class Index {
public:
  Index(int64_t constant = 0) : coefficient(constant) {}
  Index(ImplicitLocOpBuilder &b, OpFoldResult value);

  std::optional<int64_t> getConstant() const;
  bool isConstant() const { return factors.empty(); }
  /// The constant, or `guess` when it is known only at run time.
  int64_t estimate(int64_t guess) const { return getConstant().value_or(guess); }
  int64_t getCoefficient() const { return coefficient; }
  ArrayRef<Value> getFactors() const { return factors; }
  bool isMultipleOf(int64_t divisor) const { return coefficient % divisor == 0; }
  /// As a sum of what varies and a constant.
  std::pair<Index, int64_t> splitConstant() const;

  Value toValue(ImplicitLocOpBuilder &b) const;
  OpFoldResult toMixed(ImplicitLocOpBuilder &b) const;

  /// Proven equality: false says nothing about the run-time values.
  friend bool operator==(const Index &a, const Index &b);
  friend Index operator*(const Index &a, const Index &b);
  friend Index operator+(const Index &a, const Index &b);
  friend Index operator-(const Index &a, const Index &b) { return a + b * -1; }
  /// Division needs `a >= 0` and `b > 0`.
  friend Index operator/(const Index &a, const Index &b);
  friend Index operator%(const Index &a, const Index &b);
  friend Index min(const Index &a, const Index &b);
  friend Index max(const Index &a, const Index &b);

private:
  template <typename OpT>
  static Index emit(const Index &a, const Index &b);

  int64_t coefficient = 1;
  SmallVector<Value, 2> factors;
  ImplicitLocOpBuilder *builder = nullptr;
};

using Indices = SmallVector<Index, 3>;

Index ceilDiv(const Index &a, const Index &b);
Index roundUp(const Index &a, const Index &b);
Index product(ArrayRef<Index> factors);
Indices toIndices(ImplicitLocOpBuilder &b, ArrayRef<OpFoldResult> values);
/// The strides of a dense row-major array.
Indices getDenseStrides(ArrayRef<Index> sizes);

using Values = SmallVector<Value>;

/// Emits `for (i = begin; i < end; i += step)` around `body`, which maps the carried values to the
/// next ones. A constant count of at most `unrollLimit` trips is unrolled.
Values emitLoop(ImplicitLocOpBuilder &b, const Index &begin, const Index &end, const Index &step,
                ValueRange carried, function_ref<Values(Index, ValueRange)> body,
                int64_t unrollLimit = 1);
void emitLoop(ImplicitLocOpBuilder &b, const Index &begin, const Index &end, const Index &step,
              function_ref<void(Index)> body);
/// Emits a nest of loops from 0 to each of `sizes`.
void emitLoops(ImplicitLocOpBuilder &b, ArrayRef<Index> sizes,
               function_ref<void(ArrayRef<Index>)> body);

/// Emits `if (left < right)`, or just the branch that constants select.
void emitIfLess(ImplicitLocOpBuilder &b, const Index &left, const Index &right,
                function_ref<void()> then, function_ref<void()> otherwise = nullptr);
Index selectIfLess(ImplicitLocOpBuilder &b, const Index &left, const Index &right,
                   const Index &then, const Index &otherwise);

} // namespace tensorc
