/* A context's memory: the host's allocator or the system's, and buffers that only grow. */
#pragma once

#include "tensorc/tensorc.h"

#include <stdbool.h>

enum { TC_ALIGNMENT = 64 };

typedef struct tc_allocator {
  void *(*allocate)(void *host, size_t bytes, size_t alignment);
  void (*deallocate)(void *host, void *block, size_t bytes);
  void *host;
  uint64_t live_bytes;
  uint64_t calls;
} tc_allocator;

typedef struct tc_buffer {
  void *data;
  size_t capacity;
} tc_buffer;

static inline size_t tc_round_up(size_t value, size_t step) {
  return (value + step - 1) / step * step;
}

/* Whether a block could have this size: it has not overflowed, and pointers are wide enough. */
static inline bool tc_is_byte_count(int64_t bytes) { return (uint64_t)bytes <= PTRDIFF_MAX; }

tc_allocator tc_allocator_from(const tensorc_options *options);
void *tc_allocate(tc_allocator *allocator, size_t bytes);
void tc_deallocate(tc_allocator *allocator, void *block, size_t bytes);

/* Makes room for `bytes`; the contents are lost if the buffer grows. Fails for a negative count. */
bool tc_buffer_reserve(tc_allocator *allocator, tc_buffer *buffer, int64_t bytes);
void tc_buffer_free(tc_allocator *allocator, tc_buffer *buffer);

static inline void tc_buffer_swap(tc_buffer *a, tc_buffer *b) {
  tc_buffer held = *a;
  *a = *b;
  *b = held;
}
