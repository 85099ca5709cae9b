// The C entries of the routines behind `tensorc.sort` and `tensorc.suppress`. This file becomes
// bitcode, from which the compiler takes what a model calls. It needs no library.

#include "Sorter.h"

using namespace tensorc::order;

/// Writes the positions of the `wanted` smallest of `length` keys, with `0 < wanted <= length`.
/// Both lines have the same stride.
template <typename Key>
static void sortLine(Workspace workspace, const Key *keys, int64_t *order, int64_t stride,
                     int64_t length, int64_t wanted) {
  Sorter<Key> sorter(workspace, length);
  if (stride != 1) {
    Key *dense = workspace.take<Key>(length);
    for (int64_t i = 0; i < length; ++i)
      dense[i] = keys[i * stride];
    keys = dense;
  }
  sorter.sortSmallest(keys, length, wanted);
  for (int64_t i = 0; i < wanted; ++i)
    order[i * stride] = sorter.getPositions()[i];
}

namespace {
/// The boxes that have been selected, a coordinate to an array.
class Selection {
public:
  Selection(Workspace &workspace, int64_t capacity) {
    for (float *&array : arrays)
      array = workspace.take<float>(capacity);
  }

  void add(const float *box) {
    for (int i = 0; i < area; ++i)
      arrays[i][count] = box[i];
    arrays[area][count++] = getArea(box);
  }

  /// The intersection over union of two empty boxes is NaN, which exceeds no threshold.
  bool overlaps(const float *box, float threshold) const {
    for (int64_t first = 0; first < count; first += lanes) {
      auto getShared = [&](int axis) {
        Vector high = min<Vector>(load<lanes>(arrays[axis + 2] + first), box[axis + 2]);
        return max<Vector>(high - max<Vector>(load<lanes>(arrays[axis] + first), box[axis]), 0);
      };
      Vector shared = getShared(0) * getShared(1);
      Vector ratio = shared / (getArea(box) + load<lanes>(arrays[area] + first) - shared);
      auto exceeds = __builtin_convertvector(ratio > threshold, Lanes<bool, lanes>);
      if (auto bits = __builtin_bit_cast(uint16_t, exceeds))
        return first + __builtin_ctz(bits) < count;
    }
    return false;
  }

  int64_t count = 0;

private:
  static constexpr int lanes = 16, area = 4;
  using Vector = Lanes<float, lanes>;
  static float getArea(const float *box) { return (box[2] - box[0]) * (box[3] - box[1]); }

  float *arrays[area + 1];
};
} // namespace

/// Smaller for a greater score, and the same for both zeros.
static int32_t getKey(float score) {
  auto bits = __builtin_bit_cast(int32_t, score);
  return bits < 0 ? bits & INT32_MAX : -bits;
}

extern "C" {

void tensorc_order_sort_i32(void *memory, const int32_t *keys, int64_t firstKey, int64_t *order,
                            int64_t firstPlace, int64_t stride, int64_t length, int64_t wanted) {
  sortLine(Workspace(memory), keys + firstKey, order + firstPlace, stride, length, wanted);
}

void tensorc_order_sort_i64(void *memory, const int64_t *keys, int64_t firstKey, int64_t *order,
                            int64_t firstPlace, int64_t stride, int64_t length, int64_t wanted) {
  sortLine(Workspace(memory), keys + firstKey, order + firstPlace, stride, length, wanted);
}

/// Selects among the `length` boxes of `image`, by row `group` of the scores. That row of `lists`,
/// which has `limit + 1` entries, gets the number selected and then those boxes.
void tensorc_order_suppress(void *memory, const float *boxes, int64_t image, const float *scores,
                            int64_t *lists, int64_t group, int64_t length, int64_t limit,
                            float overlap, float floor) {
  boxes += image * length * 4;
  scores += group * length;
  int64_t *list = lists + group * (limit + 1);
  Workspace workspace(memory);
  Sorter<int32_t> candidates(workspace, length);
  Selection selection(workspace, limit);
  forEachPassing(
      scores, length, [&](auto score) { return score > floor; },
      [&](int64_t box) { candidates.add(getKey(scores[box]), box); });
  candidates.sort();
  for (int64_t i = 0; i < candidates.getCount() && selection.count < limit; ++i) {
    int64_t box = candidates.getPositions()[i];
    if (selection.overlaps(boxes + 4 * box, overlap))
      continue;
    selection.add(boxes + 4 * box);
    list[selection.count] = box;
  }
  list[0] = selection.count;
}
}
