/* The status and message that a context keeps for its caller. */
#pragma once

#include "context.h"

static inline void tc_clear_error(tensorc_context *context) {
  context->status = TENSORC_OK;
  context->message[0] = '\0';
}

/* Records a failure and returns its status. */
__attribute__((format(printf, 3, 4), cold)) tensorc_status tc_fail(tensorc_context *context,
                                                                   tensorc_status status,
                                                                   const char *format, ...);

/* Adds to the message. */
__attribute__((format(printf, 2, 3), cold)) void tc_append(tensorc_context *context,
                                                           const char *format, ...);
void tc_append_shape(tensorc_context *context, int32_t rank, const int64_t *shape);

/* Records that the run is cancelled, if it is and has not failed otherwise. Returns its status. */
static inline tensorc_status tc_notice_cancel(tensorc_context *context) {
  if (!context->status && atomic_load_explicit(&context->cancelled, memory_order_relaxed))
    tc_fail(context, TENSORC_CANCELLED, "%s", tensorc_status_string(TENSORC_CANCELLED));
  return context->status;
}

/* A negative `bytes` stands for a size that overflowed. */
tensorc_status tc_fail_to_allocate(tensorc_context *context, int64_t bytes, const char *purpose);

/* Grows a buffer and returns its data, or records the failure and returns NULL. */
static inline void *tc_reserve(tensorc_context *context, tc_buffer *buffer, int64_t bytes,
                               const char *purpose) {
  if (tc_buffer_reserve(&context->allocator, buffer, bytes))
    return buffer->data;
  tc_fail_to_allocate(context, bytes, purpose);
  return NULL;
}

/* A tensor's own data if it is dense, else a copy in `buffer`. NULL after a failure. */
static inline void *tc_make_dense(tensorc_context *context, const tensorc_tensor *tensor,
                                  tc_buffer *buffer, const char *purpose) {
  if (tensor->data && tc_is_dense(tensor))
    return tensor->data;
  void *dense = tc_reserve(context, buffer, (int64_t)tensorc_tensor_bytes(tensor), purpose);
  if (dense)
    tc_copy_to_dense(tensor, dense);
  return dense;
}
