// Stable sorting and selection of signed integer keys, with few branches that depend on them.
#pragma once

#include "Workspace.h"

namespace tensorc::order {

template <typename T, int Count>
using Lanes [[clang::ext_vector_type(Count)]] = T;

template <int Count, typename T>
[[gnu::always_inline]] inline Lanes<T, Count> load(const T *from) {
  Lanes<T, Count> lanes;
  __builtin_memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

template <typename T>
[[gnu::always_inline]] inline T min(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
[[gnu::always_inline]] inline T max(T a, T b) {
  return a > b ? a : b;
}

/// Calls `visit` with the position of each value that passes `test`, which takes a vector too.
template <typename T>
void forEachPassing(const T *values, int64_t count, auto test, auto visit) {
  constexpr int block = 32;
  int64_t first = 0;
  for (; first + block <= count; first += block) {
    auto passes = __builtin_convertvector(test(load<block>(values + first)), Lanes<bool, block>);
    for (auto bits = __builtin_bit_cast(uint32_t, passes); bits != 0; bits &= bits - 1)
      visit(first + __builtin_ctz(bits));
  }
  for (; first < count; ++first)
    if (test(values[first]))
      visit(first);
}

/// Holds up to `capacity` keys, each with a position.
template <typename Key>
class Sorter {
public:
  Sorter(Workspace &workspace, int64_t capacity)
      : items(workspace, capacity), spare(workspace, capacity),
        starts(workspace.take<int64_t>(1 << wideDigit)) {}

  void clear() { count = 0; }
  void add(Key key, int64_t position) {
    items.keys[count] = key;
    items.positions[count++] = position;
  }
  int64_t getCount() const { return count; }
  const int64_t *getPositions() const { return items.positions; }

  /// Equal keys keep their order.
  [[gnu::noinline]] void sort() {
    if (count <= rankedLimit)
      sortByRanks();
    else
      sortByDigits();
  }

  /// Sorts some of `keys`, among which are the `wanted` smallest.
  void sortSmallest(const Key *keys, int64_t length, int64_t wanted) {
    // Twice as many groups as are wanted let about 1.4 times as many keys pass.
    int64_t groups = (max(2 * wanted, min<int64_t>(length / 64, 64)) + lanes - 1) / lanes * lanes;
    if (2 * groups <= length) {
      Key bound = findBound(keys, length, wanted, groups);
      clear();
      forEachPassing(
          keys, length, [&](auto key) { return key <= bound; },
          [&](int64_t position) { add(keys[position], position); });
    } else {
      count = length;
      for (int64_t position = 0; position < length; ++position) {
        items.keys[position] = keys[position];
        items.positions[position] = position;
      }
    }
    sort();
  }

private:
  struct Items {
    Items(Workspace &workspace, int64_t capacity)
        : keys(workspace.take<Key>(capacity)), positions(workspace.take<int64_t>(capacity)) {}
    Key *keys;
    int64_t *positions;
  };
  static constexpr int lanes = 8;
  using Vector = Lanes<Key, lanes>;
  /// Measured with AVX2: up to here, comparing all pairs beats a radix sort.
  static constexpr int64_t rankedLimit = 96;
  static constexpr int narrowDigit = 8, wideDigit = 11;

  void swapItems() {
    Items sorted = spare;
    spare = items;
    items = sorted;
  }

  /// Deals the keys into groups. At least `wanted` keys do not exceed the least key of the group
  /// that ranks there.
  Key findBound(const Key *keys, int64_t length, int64_t wanted, int64_t groups) {
    Key *least = items.keys;
    for (int64_t first = 0; first + groups <= length; first += groups) {
      const Key *sofar = first == 0 ? keys : least;
      for (int64_t group = 0; group < groups; group += lanes) {
        Vector smaller = __builtin_elementwise_min(load<lanes>(sofar + group),
                                                   load<lanes>(keys + first + group));
        __builtin_memcpy(least + group, &smaller, sizeof smaller);
      }
    }
    count = groups;
    sort();
    return items.keys[wanted - 1];
  }

  /// Each key goes to the number of keys that precede it.
  void sortByRanks() {
    Items from = items, to = spare;
    auto size = static_cast<Key>(count);
    for (Key first = 0; first < size; first += lanes) {
      Vector own = load<lanes>(from.keys + first), ranks = 0;
      Vector places = Vector{0, 1, 2, 3, 4, 5, 6, 7} + first;
      for (Key other = 0; other < size; ++other)
        ranks -= (from.keys[other] < own) | ((from.keys[other] == own) & (other < places));
      for (Key lane = 0; lane < min<Key>(lanes, size - first); ++lane) {
        to.keys[ranks[lane]] = from.keys[first + lane];
        to.positions[ranks[lane]] = from.positions[first + lane];
      }
    }
    swapItems();
  }

  /// A radix sort from the lowest digit, over the bits that the keys' range needs.
  void sortByDigits() {
    int64_t size = count;
    Key low = items.keys[0], high = low;
    for (int64_t i = 0; i < size; ++i) {
      low = min(low, items.keys[i]);
      high = max(high, items.keys[i]);
    }
    if (low == high)
      return;
    auto getExcess = [low](Key key) { return uint64_t(key) - uint64_t(low); };
    int bits = 64 - __builtin_clzll(getExcess(high));
    int widest = size < (1 << wideDigit) ? narrowDigit : wideDigit;
    int passes = (bits + widest - 1) / widest, width = (bits + passes - 1) / passes;
    uint64_t mask = (uint64_t(1) << width) - 1;
    int64_t *next = starts;
    for (int shift = 0; shift < bits; shift += width) {
      Items from = items, to = spare;
      __builtin_memset(next, 0, sizeof *next << width);
      for (int64_t i = 0; i < size; ++i)
        ++next[getExcess(from.keys[i]) >> shift & mask];
      int64_t end = 0;
      for (uint64_t digit = 0; digit <= mask; ++digit) {
        end += next[digit];
        next[digit] = end - next[digit];
      }
      for (int64_t i = 0; i < size; ++i) {
        Key key = from.keys[i];
        int64_t place = next[getExcess(key) >> shift & mask]++;
        to.keys[place] = key;
        to.positions[place] = from.positions[i];
      }
      swapItems();
    }
  }

  Items items, spare;
  /// Where the keys with each digit go.
  int64_t *starts;
  int64_t count = 0;
};

} // namespace tensorc::order
