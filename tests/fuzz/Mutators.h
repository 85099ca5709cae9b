// Changes to a model that keep its file well formed, so that they reach the importers of its ops.
#pragma once

#include "compiler/Support/Llvm.h"
#include "llvm/ADT/ArrayRef.h"

#include <random>
#include <string>

namespace tensorc {

class Dice {
public:
  explicit Dice(unsigned seed) : engine(seed) {}

  /// From 0 up to and not including `count`.
  int roll(size_t count) { return static_cast<int>(engine() % count); }
  template <typename List>
  auto &pick(List &list) {
    return *std::next(std::begin(list), roll(std::size(list)));
  }

  /// Most are small enough to be an axis or a size. The rest are at the edges of integer types.
  int64_t getInteger() {
    static constexpr int64_t edges[] = {16,        17,        65,        513,       1 << 16,
                                        INT32_MAX, INT32_MIN, 1LL << 32, 1LL << 40, 1LL << 62,
                                        INT64_MAX, INT64_MIN, -INT64_MAX};
    return roll(5) == 0 ? pick(edges) : roll(3) == 0 ? roll(13) - 4 : roll(4);
  }
  float getReal() {
    static constexpr float reals[] = {0, 1, -1, 0.5, 2, 1.7, 1e-30, 1e9, 1e30, HUGE_VALF, NAN};
    return pick(reals);
  }

private:
  std::mt19937 engine;
};

/// Each returns nothing if `contents` cannot be parsed.
std::string mutateOnnx(StringRef contents, Dice &dice);
/// `contents` are the `.xml` file, a null character, and the `.bin` file.
std::string mutateOpenVino(StringRef contents, Dice &dice);

} // namespace tensorc
