// How a long sum is cut into blocks.
//
// Once an f32 sum is 2^24 times as large as its terms, adding them changes nothing, and its error
// grows with its length well before that. So each block is summed from zero in the type of the
// terms, and the blocks are added up in f64. The error then depends on the block, not on the sum.
#pragma once

#include "compiler/Support/Index.h"

namespace tensorc {

/// A block is `length` iterations of one loop of a nest, with the whole of the loops inside it.
struct SumBlocks {
  /// Blocks of at most `limit` points of a nest of these sizes, or none if the whole nest is sure
  /// to fit in one. They depend on the sizes alone, never on the number of threads.
  static std::optional<SumBlocks> plan(ArrayRef<Index> sizes, int64_t limit);

  size_t loop;
  int64_t length;
};

/// Converts a float, or a vector of floats, to another precision.
Value convertFloats(ImplicitLocOpBuilder &b, Value value, Type elementType);

} // namespace tensorc
