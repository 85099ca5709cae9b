// The elements that a read or a write touches, over all the trips of a loop.
#pragma once

#include "compiler/Raise/Trips.h"
#include "compiler/Shape/DimValues.h"

namespace tensorc {

/// Whether no trip reads or writes an element that another trip writes. All are of one tensor.
bool areTripsApart(ArrayRef<Subset> subsets, const Trips &trips, DimAnalysis &dims);

/// Whether some index moves by a fixed amount on each trip, but for counting from the end when it
/// is negative. The trips then touch different elements, unless that amount turns out to be zero
/// or the index changes sign.
bool advances(const Subset &subset, const Trips &trips, DimAnalysis &dims);

/// A read or write that moves along one axis, such that all its trips make up one slice.
class Sweep {
public:
  static std::optional<Sweep> match(const Subset &subset, const Trips &trips, DimAnalysis &dims);

  /// The stack of the parts that the trips read from `whole`.
  Value read(ImplicitLocOpBuilder &b, DimValues &values, Value whole) const;
  /// `whole` after each trip has written its entry of `stack`.
  Value write(ImplicitLocOpBuilder &b, DimValues &values, Value stack, Value whole) const;

private:
  Shape getSliceShape() const;

  Shape offsets;
  Shape sizes;
  Shape strides;
  /// The axes that the slice lacks, as the part does. It always has the swept axis.
  llvm::SmallBitVector dropped;
  /// The swept axis, counted among those of the slice.
  int64_t axis = 0;
  Dim count;
  /// The size of a part on the swept axis, unless the part lacks that axis.
  std::optional<Dim> width;
  bool isBackward = false;
  bool isWhole = false;
};

} // namespace tensorc
