/* Runs the automata that regular expressions are compiled to. abi.h has their layout. */
#include "text.h"

enum { ASCII_COUNT = 128, FIRST_RANGE = TENSORC_AUTOMATON_ASCII + ASCII_COUNT };

static size_t classify(const char *automaton, int32_t point) {
  if (point < ASCII_COUNT)
    return tc_read_word(automaton, TENSORC_AUTOMATON_ASCII + (size_t)point);
  const char *ranges = automaton + FIRST_RANGE * sizeof(uint32_t);
  size_t count = tc_read_word(automaton, TENSORC_AUTOMATON_RANGE_COUNT);
  return tc_read_word(ranges, 2 * tc_count_pairs_through(ranges, count, (uint32_t)point) - 1);
}

ptrdiff_t tc_match_longest(const char *automaton, tensorc_string text, size_t start) {
  size_t classes = tc_read_word(automaton, TENSORC_AUTOMATON_CLASS_COUNT);
  size_t starts = FIRST_RANGE + 2 * (size_t)tc_read_word(automaton, TENSORC_AUTOMATON_RANGE_COUNT);
  /* No anchor tells one character outside ASCII from another, so its last byte can stand for it. */
  size_t before =
      start > 0 ? classify(automaton, (unsigned char)text.data[start - 1]) : classes - 1;
  size_t state = tc_read_word(automaton, starts + before);
  ptrdiff_t end = -1;
  for (size_t at = start; state != 0;) {
    size_t here = at;
    int32_t point = at < text.size ? tc_decode(text, &at) : -1;
    size_t next = point < 0 ? classes - 1 : classify(automaton, point);
    uint32_t step = tc_read_word(automaton, starts + (1 + state) * classes + next);
    if (step & 1)
      end = (ptrdiff_t)here;
    state = step >> 1;
  }
  return end;
}
