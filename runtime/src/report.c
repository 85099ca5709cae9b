#include "report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

tensorc_status tc_fail(tensorc_context *context, tensorc_status status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(context->message, sizeof context->message, format, values);
  va_end(values);
  context->status = status;
  return status;
}

void tc_append(tensorc_context *context, const char *format, ...) {
  size_t length = strlen(context->message);
  va_list values;
  va_start(values, format);
  vsnprintf(context->message + length, sizeof context->message - length, format, values);
  va_end(values);
}

void tc_append_shape(tensorc_context *context, int32_t rank, const int64_t *shape) {
  tc_append(context, "[");
  for (int32_t axis = 0; axis < rank; ++axis)
    tc_append(context, "%s%" PRId64, axis > 0 ? ", " : "", shape[axis]);
  tc_append(context, "]");
}

tensorc_status tc_fail_to_allocate(tensorc_context *context, int64_t bytes, const char *purpose) {
  if (bytes < 0)
    return tc_fail(context, TENSORC_OUT_OF_MEMORY, "the size of %s overflows", purpose);
  return tc_fail(context, TENSORC_OUT_OF_MEMORY, "cannot allocate %" PRId64 " bytes for %s", bytes,
                 purpose);
}

int32_t tensorc_rt_fail(tensorc_call *call, int32_t fault, const char *message,
                        const int64_t *values) {
  tensorc_context *context = tc_context_of(call);
  tc_clear_error(context);
  context->status = fault == TENSORC_FAULT_SHAPE ? TENSORC_BAD_SHAPE : TENSORC_BAD_VALUE;
  for (const char *at = message; *at;) {
    size_t digits = *at == '{' ? strspn(at + 1, "0123456789") : 0;
    if (digits == 0 || at[digits + 1] != '}') {
      tc_append(context, "%c", *at);
      at += at[0] == '{' && at[1] == '{' ? 2 : 1;
      continue;
    }
    size_t index = 0;
    for (size_t i = 1; i <= digits; ++i)
      index = index * 10 + (size_t)(at[i] - '0');
    tc_append(context, "%" PRId64, values[index]);
    at += digits + 2;
  }
  return context->status;
}
