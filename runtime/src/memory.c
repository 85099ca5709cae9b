#include "memory.h"

#include "system.h"

static void *system_allocate(void *host, size_t bytes, size_t alignment) {
  (void)host;
  return tc_system_allocate(bytes, alignment);
}

static void system_deallocate(void *host, void *block, size_t bytes) {
  (void)host;
  tc_system_deallocate(block, bytes);
}

tc_allocator tc_allocator_from(const tensorc_options *options) {
  if (options->allocate)
    return (tc_allocator){options->allocate, options->deallocate, options->allocator, 0, 0};
  return (tc_allocator){system_allocate, system_deallocate, NULL, 0, 0};
}

void *tc_allocate(tc_allocator *allocator, size_t bytes) {
  ++allocator->calls;
  void *block = allocator->allocate(allocator->host, bytes, TC_ALIGNMENT);
  if (block)
    allocator->live_bytes += bytes;
  return block;
}

void tc_deallocate(tc_allocator *allocator, void *block, size_t bytes) {
  allocator->live_bytes -= bytes;
  allocator->deallocate(allocator->host, block, bytes);
}

static bool try_allocate(tc_allocator *allocator, tc_buffer *buffer, size_t bytes) {
  bytes = tc_round_up(bytes > 0 ? bytes : 1, TC_ALIGNMENT);
  buffer->data = tc_allocate(allocator, bytes);
  buffer->capacity = buffer->data ? bytes : 0;
  return buffer->data != NULL;
}

bool tc_buffer_reserve(tc_allocator *allocator, tc_buffer *buffer, int64_t bytes) {
  if (!tc_is_byte_count(bytes))
    return false;
  if (buffer->data && (size_t)bytes <= buffer->capacity)
    return true;
  /* Headroom spares a sequence that grows by a token in each run an allocation in each run. */
  size_t roomy = buffer->capacity + buffer->capacity / 2;
  tc_buffer_free(allocator, buffer);
  return (roomy > (size_t)bytes && try_allocate(allocator, buffer, roomy)) ||
         try_allocate(allocator, buffer, (size_t)bytes);
}

void tc_buffer_free(tc_allocator *allocator, tc_buffer *buffer) {
  if (buffer->data)
    tc_deallocate(allocator, buffer->data, buffer->capacity);
  *buffer = (tc_buffer){NULL, 0};
}
