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
  /// What is known at compile time of the shapes of all the items.
  struct Outline {
    /// For each axis, its size or `ShapedType::kDynamic`.
    SmallVector<int64_t> sizes;
    /// The most axes that an item may lack.
    int64_t spareAxes = 0;
    bool operator==(const Outline &) const = default;
  };
  /// Items of any shapes, each flattened, and then joined as above.
  struct Packed {
    Tensor elements;
    Tensor ends;
    /// A row of `i64` for each item, with -1 behind for the axes that it lacks.
    Tensor shapes;
    Outline outline;
  };

  Type elementType;
  /// Plain `Tensors` have a length that is known at compile time.
  std::variant<Tensors, Stacked, Joined, Packed> items;
};

/// A map, or a sequence of maps that have the same keys.
struct Map {
  /// A vector of integers or strings.
  Tensor keys;
  /// A value for each key, or a row of them for each map.
  Tensor values;
};

/// A tensor, a sequence, a map, or an optional one of these.
struct Datum {
  /// An optional that is known to be empty.
  Datum() : isPresent(false) {}
  Datum(Tensor tensor) : tensor(std::move(tensor)) {}
  Datum(Sequence sequence) : sequence(std::move(sequence)) {}
  Datum(Map map) : map(std::move(map)) {}

  std::optional<Tensor> tensor;
  std::optional<Sequence> sequence;
  std::optional<Map> map;
  /// Where this fails, the content is unspecified.
  Condition isPresent = true;
  /// How many leading axes of `tensor`, all of size 1, are not really there. Only an output of the
  /// model, which no op reads, can have any.
  Dim padding = 0;
};

using Data = std::vector<Datum>;

/// Each of `data` must be a tensor.
inline Tensors getTensors(ArrayRef<Datum> data) {
  return llvm::map_to_vector<2>(data, [](const Datum &datum) { return *datum.tensor; });
}

} // namespace tensorc
