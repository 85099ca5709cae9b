// Finds values that are computed by independent copies of one computation.
#pragma once

#include "compiler/Shape/DimAnalysis.h"
#include "llvm/ADT/MapVector.h"

namespace tensorc {

/// One value of each copy.
struct Peers {
  enum class Kind : uint8_t {
    Same,
    /// Integers that follow a `Progression`.
    Counted,
    /// Constants of one element.
    Numbers,
    /// Other constants, of one type.
    Weights,
    /// Constants that are gathered from, and may differ in their first size.
    Tables,
    Computed,
  };

  SmallVector<Value> values;
  Kind kind = Kind::Computed;
};

/// One op of each copy.
struct Repeat {
  SmallVector<Operation *> ops;
  /// For each open use of an op's `Skeleton`. For a slice, for its source alone.
  SmallVector<Peers> inputs;
  /// For a slice: its offset on each axis, by copy.
  SmallVector<Shape> offsets;
};

/// Walking up from their results in step, the copies must meet the same value, alike ops,
/// constants, or integers that can be told from the copy's number.
class Copies {
public:
  Copies(ValueRange results, DimAnalysis &dims) : results(results), dims(dims) {}
  bool match();
  /// Whether one op for all the copies is faster, if `user` alone reads their results.
  bool pays(Operation *user) const;

  std::optional<Progression> matchIntegers(ArrayRef<Value> peers) const;
  /// The attribute of a constant scalar, or of the only element of a constant tensor; else null.
  static Attribute getNumber(Value value);

  SmallVector<Value> results;
  /// Keyed by the op of the first copy.
  llvm::MapVector<Operation *, Repeat> repeats;

private:
  Peers classify(ArrayRef<Value> peers);
  bool matchProducers(ArrayRef<Value> peers);
  bool matchSlices(Repeat &repeat);
  bool matchOps(Repeat &repeat);

  DimAnalysis &dims;
  bool stepsThroughTensor = false, joinsConstants = false;
};

} // namespace tensorc
