// Keeps `pmaddubsw` exact. Plain C++, free of MLIR.
//
// A step of that micro-kernel adds two or four products of bytes in 16 bits. That cannot overflow
// if the positive weights among them add up to at most 128, and the negative ones likewise. The
// weights are known, so the few that break this are split: one part fits, and the excess goes into
// further steps, which a panel takes before its own.
#pragma once

#include "compiler/Target/Packing.h"

#include <span>

namespace tensorc {

struct Excess {
  /// Laid out like the steps of a panel.
  std::vector<char> steps;
  /// For each panel, and once more for the end, the number of its first step. Then for each step,
  /// which step of its panel it adds to.
  std::vector<int32_t> index;
};

/// Leaves the part that fits in `packed`, which holds whole weights of this layout.
Excess splitExcess(const PackedLayout &layout, std::span<char> packed);

/// About how many further steps there are for each step, judging by the first few panels.
double estimateExcess(PackedLayout layout, const char *source);

} // namespace tensorc
