/* The functions of `tensorc.text` that join, cut and compare strings. Each says what its words are.
 */
#include "text.h"

#include "report.h"

/* Generated code knows a list of strings by its address. */
typedef struct string_list {
  int64_t count;
  int64_t ids[];
} string_list;

static string_list *get_list(int64_t word) {
  return (string_list *)(uintptr_t)word; /* NOLINT(performance-no-int-to-ptr) */
}

/* Makes an empty list with room for `most` the result. NULL after a failure. */
static string_list *give_list(tensorc_context *context, int64_t *words, size_t most) {
  string_list *list = tc_borrow(context, most + 1, sizeof(int64_t));
  if (list)
    list->count = 0;
  words[0] = (int64_t)(uintptr_t)list;
  return list;
}

static void append_part(tensorc_context *context, string_list *list, tensorc_string text,
                        size_t start, size_t end) {
  list->ids[list->count++] = tc_intern(context, (tensorc_string){text.data + start, end - start});
}

static tensorc_status check_encoding(tensorc_context *context, tensorc_string text) {
  for (size_t at = 0, start = 0; at < text.size; start = at)
    if (tc_decode(text, &at) < 0)
      return tc_fail(context, TENSORC_BAD_VALUE, "a string is not UTF-8 from its byte %zu on",
                     start);
  return TENSORC_OK;
}

/* A list: its length. */
int32_t tensorc_rt_text_count(tensorc_call *call, int64_t *words) {
  (void)call;
  words[0] = get_list(words[0])->count;
  return 0;
}

/* A list, a position, and a string for the positions outside the list. */
int32_t tensorc_rt_text_item(tensorc_call *call, int64_t *words) {
  (void)call;
  const string_list *list = get_list(words[0]);
  words[0] = words[1] >= 0 && words[1] < list->count ? list->ids[words[1]] : words[2];
  return 0;
}

/* A string: its bytes. */
int32_t tensorc_rt_text_size(tensorc_call *call, int64_t *words) {
  words[0] = (int64_t)tc_spell(tc_context_of(call), words[0]).size;
  return 0;
}

/* A string, a position and a count of at most 7: a number that orders as those bytes do. */
int32_t tensorc_rt_text_key(tensorc_call *call, int64_t *words) {
  tensorc_string text = tc_spell(tc_context_of(call), words[0]);
  words[0] = 0;
  for (int64_t at = words[1]; at < words[1] + words[2]; ++at)
    words[0] = words[0] << 9 | ((uint64_t)at < text.size ? 1 + (unsigned char)text.data[at] : 0);
  return 0;
}

/* Two strings. */
int32_t tensorc_rt_text_concat(tensorc_call *call, int64_t *words) {
  tensorc_context *context = tc_context_of(call);
  tensorc_string front = tc_spell(context, words[0]);
  tensorc_string back = tc_spell(context, words[1]);
  char *joined = tc_borrow(context, front.size + back.size, 1);
  if (!joined)
    return context->status;
  memcpy(joined, front.data, front.size);
  memcpy(joined + front.size, back.data, back.size);
  return tc_give_string(context, words, joined, front.size + back.size);
}

static char *encode(char *next, uint32_t point) {
  int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  *next++ = (char)(more == 0 ? point : 0xFF80U >> more | point >> 6 * more);
  while (more-- > 0)
    *next++ = (char)(0x80 | (point >> 6 * more & 0x3F));
  return next;
}

/* A string and a table of cases. */
int32_t tensorc_rt_text_recase(tensorc_call *call, int64_t *words) {
  tensorc_context *context = tc_context_of(call);
  tensorc_string text = tc_spell(context, words[0]);
  tensorc_string table = tc_spell(context, words[1]);
  /* No character has a case of more than twice its bytes. */
  char *changed = check_encoding(context, text) ? NULL : tc_borrow(context, text.size, 2);
  if (!changed)
    return context->status;
  /* The table starts with the letters of ASCII, and most text needs no others. */
  const size_t ascii_letters = 26;
  char *next = changed;
  for (size_t at = 0; at < text.size;) {
    uint32_t point = (uint32_t)tc_decode(text, &at);
    size_t count = point < 0x80 ? ascii_letters : table.size / (2 * sizeof(uint32_t));
    size_t found = tc_count_pairs_through(table.data, count, point);
    bool has_case = found > 0 && tc_read_word(table.data, 2 * found - 2) == point;
    next = encode(next, has_case ? tc_read_word(table.data, 2 * found - 1) : point);
  }
  return tc_give_string(context, words, changed, (size_t)(next - changed));
}

/* Where `mark` next occurs, or the end of the text. */
static size_t find_mark(tensorc_string text, size_t at, tensorc_string mark) {
  for (; at + mark.size <= text.size; ++at)
    if (text.data[at] == mark.data[0] && memcmp(text.data + at, mark.data, mark.size) == 0)
      return at;
  return text.size;
}

/* A string, a delimiter, and the most cuts or a negative number: a list. Without a delimiter, runs
 * of spaces cut, and those at the ends are dropped. */
int32_t tensorc_rt_text_split(tensorc_call *call, int64_t *words) {
  tensorc_context *context = tc_context_of(call);
  tensorc_string text = tc_spell(context, words[0]);
  bool by_spaces = words[1] == 0;
  tensorc_string mark = by_spaces ? (tensorc_string){" ", 1} : tc_spell(context, words[1]);
  while (by_spaces && text.size > 0 && text.data[text.size - 1] == ' ')
    --text.size;
  string_list *list = give_list(context, words, text.size / mark.size + 1);
  for (size_t at = 0; list && text.size > 0 && at <= text.size;) {
    while (by_spaces && text.data[at] == ' ')
      ++at;
    size_t end = list->count == words[2] ? text.size : find_mark(text, at, mark);
    append_part(context, list, text, at, end);
    at = end + mark.size;
  }
  return context->status;
}

/* A string and an automaton: whether it matches the whole. */
int32_t tensorc_rt_text_match(tensorc_call *call, int64_t *words) {
  tensorc_context *context = tc_context_of(call);
  tensorc_string text = tc_spell(context, words[0]);
  words[0] = tc_match_longest(tc_spell(context, words[1]).data, text, 0) == (ptrdiff_t)text.size;
  return 0;
}

static size_t skip_character(tensorc_string text, size_t at) {
  while (++at < text.size && (text.data[at] & 0xC0) == 0x80)
    ;
  return at;
}

static bool has_characters(tensorc_string text, size_t start, size_t end, int64_t least) {
  for (; least > 0 && start < end; --least)
    start = skip_character(text, start);
  return least == 0;
}

/* A string, an automaton, and the fewest characters of a token: a list of the matches. */
int32_t tensorc_rt_text_find(tensorc_call *call, int64_t *words) {
  tensorc_context *context = tc_context_of(call);
  tensorc_string text = tc_spell(context, words[0]);
  const char *automaton = tc_spell(context, words[1]).data;
  string_list *list = check_encoding(context, text) ? NULL : give_list(context, words, text.size);
  for (size_t at = 0; list && at < text.size;) {
    ptrdiff_t end = tc_match_longest(automaton, text, at);
    bool is_token = end >= 0 && has_characters(text, at, (size_t)end, words[2]);
    if (is_token)
      append_part(context, list, text, at, (size_t)end);
    at = is_token ? (size_t)end : skip_character(text, at);
  }
  return context->status;
}

/* A string: a list of just that. */
int32_t tensorc_rt_text_enlist(tensorc_call *call, int64_t *words) {
  tensorc_context *context = tc_context_of(call);
  int64_t id = words[0];
  string_list *list =
      check_encoding(context, tc_spell(context, id)) ? NULL : give_list(context, words, 1);
  if (list)
    list->ids[list->count++] = id;
  return context->status;
}

/* A list, an automaton, and the fewest characters of a token: a list of what lies between the
 * matches. An empty match takes the character after it. */
int32_t tensorc_rt_text_separate(tensorc_call *call, int64_t *words) {
  tensorc_context *context = tc_context_of(call);
  const string_list *texts = get_list(words[0]);
  const char *automaton = tc_spell(context, words[1]).data;
  size_t bytes = 0;
  for (int64_t i = 0; i < texts->count; ++i)
    bytes += tc_spell(context, texts->ids[i]).size;
  string_list *list = give_list(context, words, bytes);
  for (int64_t i = 0; list && i < texts->count; ++i) {
    tensorc_string text = tc_spell(context, texts->ids[i]);
    for (size_t start = 0, at = 0; at <= text.size;) {
      ptrdiff_t end = at < text.size ? tc_match_longest(automaton, text, at) : 0;
      if (end >= 0 && has_characters(text, start, at, words[2]))
        append_part(context, list, text, start, at);
      at = end > (ptrdiff_t)at ? (size_t)end : skip_character(text, at);
      start = end >= 0 ? at : start;
    }
  }
  return context->status;
}
