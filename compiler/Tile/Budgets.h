// How much of the caches a tile may use. A tile is large enough to hide the cost of dispatching it,
// and small enough that what it reuses stays in cache. The shares were measured on a core with 32
// KB and 512 KB.
#pragma once

#include "compiler/Target/Target.h"

namespace tensorc {

/// The most terms in one block of a product's sum. More would lose accuracy, whatever the cache
/// holds.
inline constexpr int64_t depthLimit = 1536;

/// The f32 elements of each kind that a tile may hold.
struct Budgets {
  explicit Budgets(const Target &target) : l1(target.l1Bytes / 4), l2(target.l2Bytes / 4) {}

  int64_t l1, l2;
  /// A tile without a contraction, which is about a microsecond of work.
  int64_t plain = l1;
  /// The rows of A, which each panel of B passes.
  int64_t lhs = l2 * 3 / 8;
  /// One block of a panel, which those rows pass.
  int64_t panel = l2 * 3 / 16;
  /// Weights that stay in cache as a whole.
  int64_t weights = l2 / 2;
  /// The scores of attention.
  int64_t scores = l2 * 9 / 64;
  /// The inputs that a window computes for itself.
  int64_t band = l2 / 4;
};

} // namespace tensorc
