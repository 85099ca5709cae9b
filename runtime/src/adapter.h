/* Stands between the caller's strings, sequences, maps and optionals, and the plain tensors of
 * generated code. See `tensorc_adapted` in abi.h. Only a model that needs this is linked with it.
 */
#pragma once

#include "intern.h"

typedef struct tc_adapter {
  const tensorc_adapted *model;
  /* What the program takes and gives. */
  tensorc_tensor *arguments;
  tensorc_tensor *results;
  tc_string_set constants;
  tc_string_set strings; /* Those of this run. Their ids follow the constants'. */
  /* Runs use these in turn, so that one run's outputs last through the next. */
  tc_blocks pools[2];
  tc_blocks *pool;
  tc_buffer self;
  /* The unused end of the pool's newest block. */
  char *room;
  size_t room_bytes;
} tc_adapter;

/* Memory that lasts until the next run returns, aligned for any element. NULL after a failure. */
void *tc_borrow(tensorc_context *context, size_t count, size_t size);

static inline bool tc_has_marker(const tensorc_form *form) {
  return (form->flags & TENSORC_FORM_OPTIONAL) ||
         (form->spare_axes > 0 && !(form->flags & TENSORC_FORM_SEQUENCE));
}

static inline bool tc_is_container(const tensorc_form *form) {
  return form->flags & (TENSORC_FORM_SEQUENCE | TENSORC_FORM_MAP);
}

/* How many of the program's tensors stand for a port. */
static inline size_t tc_count_parts(const tensorc_form *form) {
  return 1 + (size_t)tc_is_container(form) + (size_t)tc_has_marker(form);
}

static inline size_t tc_count_elements(const tensorc_tensor *tensor) {
  return tensorc_tensor_bytes(tensor) / tensorc_type_size(tensor->type);
}

/* Fills in the adapter's arguments; without `with_data`, only their types and shapes. */
tensorc_status tc_adapt_inputs(tensorc_context *context, const tensorc_tensor *inputs, size_t count,
                               bool with_data);

/* Before a run: points the adapter's results at those of the caller's buffers that they can use. */
tensorc_status tc_adapt_buffers(tensorc_context *context, const tensorc_tensor *outputs);
/* After it: makes the outputs from the results. */
tensorc_status tc_adapt_results(tensorc_context *context, tensorc_tensor *outputs);
/* Gives the outputs what the shapes of the results tell of theirs. */
void tc_adapt_shapes(tensorc_context *context, tensorc_tensor *outputs);
