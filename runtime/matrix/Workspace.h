// Includes Eigen, with its heap redirected to the scratch memory of the calling worker.
#pragma once

// Every standard header that declares `malloc`, or calls it, comes before the macros below.
#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace tensorc {

/// While it lives, it serves this thread's allocations. Blocks form a stack, and one that is freed
/// out of turn is reclaimed once those above it are.
class Workspace {
public:
  Workspace(void *memory, size_t bytes) : next(static_cast<char *>(memory)), end(next + bytes) {
    getCurrent() = this;
  }
  Workspace(const Workspace &) = delete;
  Workspace &operator=(const Workspace &) = delete;
  ~Workspace() = default;

  [[gnu::noinline]] static void *allocate(size_t bytes) {
    Workspace &self = *getCurrent();
    bytes = (bytes + 2 * sizeof(Header) - 1) / sizeof(Header) * sizeof(Header);
    if (bytes <= static_cast<size_t>(self.end - self.next)) {
      self.top = new (self.next) Header{self.top, nullptr, State::Live};
      self.next += bytes;
      return self.top + 1;
    }
    // The compiler sizes the workspace for what Eigen 3.4 needs. Another version may need more.
    char *origin = static_cast<char *>(std::malloc(bytes + sizeof(Header)));
    if (!origin)
      return nullptr;
    char *aligned = origin + -reinterpret_cast<uintptr_t>(origin) % sizeof(Header);
    return new (aligned) Header{nullptr, origin, State::OnHeap} + 1;
  }

  [[gnu::noinline]] static void release(void *block) {
    if (!block)
      return;
    Header *header = static_cast<Header *>(block) - 1;
    if (header->state == State::OnHeap) {
      std::free(header->origin);
      return;
    }
    header->state = State::Freed;
    for (Workspace &self = *getCurrent(); self.top && self.top->state == State::Freed;) {
      self.next = reinterpret_cast<char *>(self.top);
      self.top = self.top->below;
    }
  }

private:
  enum class State : uint8_t { Live, Freed, OnHeap };
  struct alignas(64) Header {
    Header *below;
    void *origin; ///< Of a block on the heap.
    State state;
  };

  /// Opaque, so that the variable has one user however the model's code is split into objects.
  [[gnu::noinline, clang::optnone]] static Workspace *&getCurrent() {
    static thread_local Workspace *current;
    return current;
  }

  char *next;
  char *end;
  Header *top = nullptr;
};

} // namespace tensorc

// Eigen has no hook for an allocator: it names `std::malloc` and `std::free`.
namespace std { // NOLINT(bugprone-std-namespace-modification)
inline void *tensorcAllocate(size_t bytes) { return tensorc::Workspace::allocate(bytes); }
inline void tensorcRelease(void *block) { tensorc::Workspace::release(block); }
} // namespace std
#define malloc tensorcAllocate
#define free tensorcRelease

#define EIGEN_MALLOC_ALREADY_ALIGNED 1
#define EIGEN_STACK_ALLOCATION_LIMIT 32768
#define EIGEN_MPL2_ONLY
#define EIGEN_NO_IO
#define EIGEN_DONT_PARALLELIZE
// Block sizes decide the order of sums, so they must not depend on the machine.
#define EIGEN_NO_CPUID
#define EIGEN_DEFAULT_L1_CACHE_SIZE (32 << 10)
#define EIGEN_DEFAULT_L2_CACHE_SIZE (512 << 10)
#define EIGEN_DEFAULT_L3_CACHE_SIZE (2 << 20)
#include <Eigen/Dense>

#undef malloc
#undef free
