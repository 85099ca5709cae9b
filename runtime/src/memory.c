#include "memory.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22 /* Linux 5.14. Older kernels refuse it, which is harmless. */
#endif

static const size_t huge_page_bytes = (size_t)2 << 20;

/* A block that fills at least half a huge page gets whole ones. */
static bool takes_huge_pages(size_t bytes) { return bytes >= huge_page_bytes / 2; }

static void *system_allocate(void *host, size_t bytes, size_t alignment) {
  (void)host;
  if (!takes_huge_pages(bytes)) {
    void *block = NULL;
    return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
  }
  /* A mapping of its own keeps the advice away from the host's heap. */
  bytes = tc_round_up(bytes, huge_page_bytes);
  char *mapping = mmap(NULL, bytes + huge_page_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return NULL;
  size_t lead = -(uintptr_t)mapping % huge_page_bytes;
  if (lead > 0)
    munmap(mapping, lead);
  munmap(mapping + lead + bytes, huge_page_bytes - lead);
  madvise(mapping + lead, bytes, MADV_HUGEPAGE);
  return mapping + lead;
}

static void system_deallocate(void *host, void *block, size_t bytes) {
  (void)host;
  if (takes_huge_pages(bytes))
    munmap(block, tc_round_up(bytes, huge_page_bytes));
  else
    free(block);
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
  if (bytes < 0)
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

void tc_prepare_weights(const void *weights, uint64_t bytes) {
  if (!takes_huge_pages(bytes))
    return;
  /* Whole pages only: in a static link, the rest of the first and last belong to the host. */
  size_t page_bytes = getauxval(AT_PAGESZ);
  size_t lead = -(uintptr_t)weights % page_bytes;
  char *start = (char *)weights + lead;
  size_t length = (bytes - lead) / page_bytes * page_bytes;
  madvise(start, length, MADV_HUGEPAGE);
  /* Larger weights may not fit in memory, or be tables of which a run reads little. */
  if (bytes <= (uint64_t)1 << 30)
    madvise(start, length, MADV_POPULATE_READ);
}
