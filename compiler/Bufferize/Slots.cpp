// Places the largest buffers first, so that a small one never holds a large slot when a large one
// needs it. Among the slots that are free, a buffer takes the one freed last, which is the
// likeliest to be in the cache.

#include "compiler/Bufferize/Slots.h"

#include "llvm/ADT/Sequence.h"

#include <map>
#include <optional>

using namespace tensorc;

/// The disjoint periods in which a slot is taken: from the first moment of each to its last.
using Bookings = std::map<int64_t, int64_t>;

/// When the slot was last in use before `request` (-1 for never), if it is free throughout.
static std::optional<int64_t> findFreeSince(const Bookings &slot, const SlotRequest &request) {
  auto next = slot.upper_bound(request.end);
  int64_t lastUse = next == slot.begin() ? -1 : std::prev(next)->second;
  return lastUse < request.begin ? std::optional(lastUse) : std::nullopt;
}

SmallVector<unsigned> tensorc::assignSlots(ArrayRef<SlotRequest> requests) {
  auto order = llvm::to_vector(llvm::seq(requests.size()));
  llvm::sort(order, [&](size_t a, size_t b) {
    return std::pair(-requests[a].estimatedBytes, a) < std::pair(-requests[b].estimatedBytes, b);
  });
  SmallVector<Bookings> slots;
  SmallVector<unsigned> assignment(requests.size());
  for (size_t index : order) {
    const SlotRequest &request = requests[index];
    unsigned best = slots.size();
    std::optional<int64_t> bestFreeSince;
    for (auto [number, slot] : llvm::enumerate(slots)) {
      if (std::optional<int64_t> since = findFreeSince(slot, request); since > bestFreeSince) {
        best = number;
        bestFreeSince = since;
      }
    }
    if (best == slots.size())
      slots.emplace_back();
    slots[best][request.begin] = request.end;
    assignment[index] = best;
  }
  return assignment;
}
