#include "blocks.h"

#include <assert.h>

/* Stands before the data. */
struct tc_block {
  tc_block *older, *newer; /* An idle block is chained by `older` alone. */
  int64_t serial;
  int size_class;
};
static_assert(sizeof(tc_block) <= TC_ALIGNMENT, "the header must leave the data aligned");

static void *block_data(tc_block *block) { return (char *)block + TC_ALIGNMENT; }
static size_t class_bytes(int size_class) { return ((size_t)1 << size_class) + TC_ALIGNMENT; }

void *tc_blocks_acquire(tc_blocks *blocks, tc_allocator *allocator, int64_t bytes) {
  if (bytes < 0 || bytes > PTRDIFF_MAX / 2)
    return NULL;
  int size_class = 64 - __builtin_clzll((uint64_t)(bytes > 64 ? bytes : 64) - 1);
  tc_block *block = blocks->idle[size_class];
  if (block)
    blocks->idle[size_class] = block->older;
  else
    block = tc_allocate(allocator, class_bytes(size_class));
  if (!block)
    return NULL;
  *block = (tc_block){blocks->newest, NULL, ++blocks->serial, size_class};
  if (blocks->newest)
    blocks->newest->newer = block;
  blocks->newest = block;
  return block_data(block);
}

void tc_blocks_release(tc_blocks *blocks, void *data) {
  if (!data)
    return;
  tc_block *block = (tc_block *)((char *)data - TC_ALIGNMENT);
  if (block->older)
    block->older->newer = block->newer;
  if (block->newer)
    block->newer->older = block->older;
  else
    blocks->newest = block->older;
  block->older = blocks->idle[block->size_class];
  blocks->idle[block->size_class] = block;
}

static bool is_kept(const void *data, void *const *keep, int64_t keep_count) {
  for (int64_t i = 0; i < keep_count; ++i)
    if (keep[i] == data)
      return true;
  return false;
}

void tc_blocks_sweep(tc_blocks *blocks, int64_t mark, void *const *keep, int64_t keep_count) {
  for (tc_block *block = blocks->newest; block && block->serial > mark;) {
    void *data = block_data(block);
    block = block->older;
    if (!is_kept(data, keep, keep_count))
      tc_blocks_release(blocks, data);
  }
}

void tc_blocks_trim(tc_blocks *blocks, tc_allocator *allocator) {
  for (int size_class = 0; size_class < 64; ++size_class) {
    while (blocks->idle[size_class]) {
      tc_block *block = blocks->idle[size_class];
      blocks->idle[size_class] = block->older;
      tc_deallocate(allocator, block, class_bytes(size_class));
    }
  }
}
