// Prepares weights for a micro-kernel that crosses pairs; see Tile/CrossedProduct.cpp. Plain C++,
// free of MLIR.
//
// Each row and each column is divided by a power of two, so that the elements are about 1. A panel
// then holds, a row each:
//
//   what each column was divided by
//   ones if the panel may be crossed, or else zeros
//   the depth, completed with zeros to whole steps
//   a step of zeros, in which A cancels the products of its pairs
//   a step that cancels those of B: minus their sum, ones, and zeros
#pragma once

#include "compiler/Target/Packing.h"

namespace tensorc {

/// The rows of a balanced panel. Those after its header are also the elements of a row of A.
struct BalancedRows {
  /// A pair, and one value of k that is multiplied as usual.
  static constexpr int64_t step = 3;
  static constexpr int64_t header = 2;

  explicit BalancedRows(int64_t depth) : lhsStep((depth + step - 1) / step * step) {}

  int64_t lhsStep, rhsStep = lhsStep + step, count = rhsStep + step;
};

/// The sum of the products of a vector's pairs may be this many times the root of its length. It
/// stays in the sum to the end, and so costs accuracy.
inline constexpr double pairSumLimit = 8;

/// What each row of the weights is divided by, and so each column of A multiplied. The signs make
/// the products of pairs cancel where the elements have a mean. A row of zeros has 0.
std::vector<float> findRowScales(PackedLayout layout, const char *source);

/// `panel` has a row of `width` elements for each of the scales.
void balancePanel(std::span<const float> rowScales, const float *panel, int64_t width,
                  float *balanced);

} // namespace tensorc
