/* The pool for buffers whose size depends on data or grows in a loop.
 *
 * Blocks come in powers of two and are reused only within their size class, so a run that repeats
 * an earlier one finds every block that it needs. */
#pragma once

#include "memory.h"

typedef struct tc_block tc_block;

typedef struct tc_blocks {
  tc_block *newest; /* The live blocks, in the order in which they were acquired. */
  int64_t serial;   /* How many have been acquired. */
  tc_block *idle[64];
} tc_blocks;

/* Returns NULL if `bytes` is negative or the allocator refuses. */
void *tc_blocks_acquire(tc_blocks *blocks, tc_allocator *allocator, int64_t bytes);
void tc_blocks_release(tc_blocks *blocks, void *data);

/* Releases the blocks acquired since `serial` was `mark`, except those in `keep`. */
void tc_blocks_sweep(tc_blocks *blocks, int64_t mark, void *const *keep, int64_t keep_count);

/* Gives the idle blocks back to the allocator. */
void tc_blocks_trim(tc_blocks *blocks, tc_allocator *allocator);
