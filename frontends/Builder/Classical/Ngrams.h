// Counts the n-grams of a vocabulary in rows of tokens.
#pragma once

#include "frontends/Builder/Core/Builder.h"

namespace tensorc {

struct Ngram {
  /// At least one.
  ArrayRef<int64_t> tokens;
  /// Where it is counted.
  int64_t column;
  double weight = 1;
};

struct NgramOptions {
  int64_t columnCount;
  /// An n-gram's tokens may stand evenly apart, with up to this many others between each two.
  int64_t maxSkip = 0;
  /// Whether an n-gram's weight counts each time that it occurs in a row, or once.
  bool countsRepeats = true;
};

/// The `[rows, columns]` weighted counts, as `f32`, for a matrix of integer tokens.
Tensor countNgrams(Builder &b, const Tensor &tokens, ArrayRef<Ngram> vocabulary,
                   const NgramOptions &options);

} // namespace tensorc
