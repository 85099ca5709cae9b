// The values of a graph that are not plain tensors. None of them reaches the IR as such.
#pragma once

#include "frontends/Builder/Core/Tensor.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <variant>

namespace tensorc {

/// A list of tensors, in the first of these forms that can hold it.
struct Sequence {
  /// Items of one shape, as the rows of a tensor.
  struct Stacked {
    Tensor rows;
  };
  /// Items that differ in the size of one axis, concatenated along it.
  struct Joined {
    Tensor whole;
    int64_t axis;
    /// For each item, the `i64` position on that axis where it ends.
    Tensor ends;
  };

  Type elementType;
  /// Plain `Tensors` have a length that is known at compile time.
  std::variant<Tensors, Stacked, Joined> items;
};

/// A tensor, a sequence, or an optional one of these.
struct Datum {
  /// An optional that is known to be empty.
  Datum() : isPresent(false) {}
  Datum(Tensor tensor) : tensor(std::move(tensor)) {}
  Datum(Sequence sequence) : sequence(std::move(sequence)) {}

  std::optional<Tensor> tensor;
  std::optional<Sequence> sequence;
  /// Where this fails, the content is unspecified.
  Condition isPresent = true;
};

using Data = std::vector<Datum>;

/// Each of `data` must be a tensor.
inline Tensors getTensors(ArrayRef<Datum> data) {
  return llvm::map_to_vector<2>(data, [](const Datum &datum) { return *datum.tensor; });
}

} // namespace tensorc
