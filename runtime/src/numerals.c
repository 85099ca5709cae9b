/* The functions of `tensorc.text` that convert between strings and numbers. A real number is passed
 * as the bits of a double. */
#include "report.h"
#include "text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { NUMERAL_BYTES = 32 };

static int32_t give_numeral(tensorc_context *context, int64_t *words, const char *numeral) {
  size_t size = strlen(numeral);
  char *copy = tc_borrow(context, size, 1);
  return copy ? tc_give_string(context, words, memcpy(copy, numeral, size), size) : context->status;
}

/* An integer, and whether it is unsigned. */
int32_t tensorc_rt_text_format_integer(tensorc_call *call, int64_t *words) {
  char numeral[NUMERAL_BYTES];
  snprintf(numeral, sizeof numeral, words[1] ? "%" PRIu64 : "%" PRId64, words[0]);
  return give_numeral(tc_context_of(call), words, numeral);
}

/* What the host's locale writes in place of a decimal point. */
static char find_decimal_point(void) {
  char half[NUMERAL_BYTES];
  snprintf(half, sizeof half, "%g", 0.5);
  return half[1];
}

/* A real number, which gets the 8 digits that ONNX Runtime gives it. */
int32_t tensorc_rt_text_format_real(tensorc_call *call, int64_t *words) {
  double number = 0;
  memcpy(&number, words, sizeof number);
  if (!__builtin_isfinite(number))
    return give_numeral(tc_context_of(call), words,
                        number > 0   ? "INF"
                        : number < 0 ? "-INF"
                                     : "NaN");
  char numeral[NUMERAL_BYTES];
  snprintf(numeral, sizeof numeral, "%.8g", number);
  char *point = numeral + strspn(numeral, "-0123456789");
  if (*point && *point != 'e')
    *point = '.';
  return give_numeral(tc_context_of(call), words, numeral);
}

static int32_t refuse_numeral(tensorc_context *context, tensorc_string text, const char *wanted) {
  const size_t most_shown = 64;
  return tc_fail(context, TENSORC_BAD_VALUE, "the string '%.*s' cannot be cast to %s",
                 (int)(text.size < most_shown ? text.size : most_shown), text.data, wanted);
}

/* A string, and whether the integer is unsigned. As in C, what follows the digits is ignored. */
int32_t tensorc_rt_text_parse_integer(tensorc_call *call, int64_t *words) {
  tensorc_context *context = tc_context_of(call);
  tensorc_string text = tc_spell(context, words[0]);
  const char *at = text.data;
  const char *end = at + text.size;
  while (at < end && (*at == ' ' || (*at >= '\t' && *at <= '\r')))
    ++at;
  bool is_negative = at < end && *at == '-';
  at += is_negative || (at < end && *at == '+');
  const char *digits = at;
  uint64_t magnitude = 0;
  bool overflows = false;
  for (; at < end && *at >= '0' && *at <= '9'; ++at)
    overflows |= __builtin_mul_overflow(magnitude, 10, &magnitude) ||
                 __builtin_add_overflow(magnitude, *at - '0', &magnitude);
  if (at == digits || overflows || (!words[1] && magnitude > (uint64_t)INT64_MAX + is_negative))
    return refuse_numeral(context, text, "an integer of 64 bits");
  words[0] = (int64_t)(is_negative ? -magnitude : magnitude);
  return 0;
}

/* A string. As in C, what follows the number is ignored. */
int32_t tensorc_rt_text_parse_real(tensorc_call *call, int64_t *words) {
  tensorc_context *context = tc_context_of(call);
  tensorc_string text = tc_spell(context, words[0]);
  char *copy = tc_borrow(context, text.size + 1, 1);
  if (!copy)
    return context->status;
  memcpy(copy, text.data, text.size);
  copy[text.size] = '\0';
  copy[strcspn(copy, ",")] = '\0';
  char *point = strchr(copy, '.');
  char *end = NULL;
  double number = strtod(copy, &end);
  if (point && end <= point) {
    *point = find_decimal_point();
    number = strtod(copy, &end);
  }
  if (end == copy)
    return refuse_numeral(context, text, "a number");
  memcpy(words, &number, sizeof number);
  return 0;
}
