// Shares slots of the arena among buffers that are never in use together.
#pragma once

#include "compiler/Support/Llvm.h"

namespace tensorc {

struct SlotRequest {
  /// The first and last moments of use.
  int64_t begin;
  int64_t end;
  /// Only steers the choice: a slot is as large as its largest buffer turns out to be.
  double estimatedBytes;
};

/// The slot of each request. Slots are numbered from 0 without gaps.
SmallVector<unsigned> assignSlots(ArrayRef<SlotRequest> requests);

} // namespace tensorc
