/* What the functions that serve `tensorc.text` share. See abi.h. */
#pragma once

#include "adapter.h"

#include <string.h>

/* Makes a string the result, and gives the status. */
static inline int32_t tc_give_string(tensorc_context *context, int64_t *words, const char *data,
                                     size_t size) {
  words[0] = tc_intern(context, (tensorc_string){data, size});
  return context->status;
}

/* Reads the code point at `*at`, and moves past it. -1 if the bytes there are not UTF-8. */
static inline int32_t tc_decode(tensorc_string text, size_t *at) {
  static const int32_t least[] = {0x80, 0x800, 0x10000};
  int32_t point = (unsigned char)text.data[(*at)++];
  if (point < 0x80)
    return point;
  size_t more = point >= 0xF0 ? 3 : point >= 0xE0 ? 2 : 1;
  if (point < 0xC0 || point > 0xF4 || more > text.size - *at)
    return -1;
  point &= 0x3F >> more;
  for (size_t i = 0; i < more; ++i) {
    if ((text.data[*at] & 0xC0) != 0x80)
      return -1;
    point = point << 6 | (text.data[(*at)++] & 0x3F);
  }
  return point >= least[more - 1] && point <= 0x10FFFF ? point : -1;
}

static inline uint32_t tc_read_word(const char *table, size_t index) {
  uint32_t word = 0;
  memcpy(&word, table + index * sizeof word, sizeof word);
  return word;
}

/* Among `count` pairs of words, the number whose first is at most `key`. */
static inline size_t tc_count_pairs_through(const char *pairs, size_t count, uint32_t key) {
  size_t low = 0;
  while (low < count) {
    size_t middle = (low + count) / 2;
    if (tc_read_word(pairs, 2 * middle) <= key)
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

/* The end of the longest match that starts at `start`, or -1. */
ptrdiff_t tc_match_longest(const char *automaton, tensorc_string text, size_t start);
