// The scratch memory that the compiler gives the routines of this folder.
#pragma once

#include <stdint.h>

namespace tensorc::order {

/// A routine on `n` keys or boxes gets `fixedBytes + n * bytesPerItem`, aligned to 64.
constexpr int64_t fixedBytes = 20 << 10;
constexpr int64_t bytesPerItem = 48;

/// Cuts arrays from such memory. Each may be read in whole vectors, past its end.
class Workspace {
public:
  explicit Workspace(void *memory) : next(static_cast<char *>(memory)) {}

  template <typename T>
  T *take(int64_t count) {
    char *array = next;
    next += (count * static_cast<int64_t>(sizeof(T)) + 63) / 64 * 64;
    return reinterpret_cast<T *>(array);
  }

private:
  char *next;
};

} // namespace tensorc::order
