/* What a context holds. */
#pragma once

#include "blocks.h"
#include "layout.h"
#include "memory.h"
#include "team.h"
#include "tensorc/abi.h"

#include <stdbool.h>

/* An argument of the generated code. */
typedef struct tc_argument {
  int64_t shape[TENSORC_MAX_RANK];
  const int64_t *strides; /* NULL unless a result extends it: others are made dense. */
  tc_span span;           /* The caller's memory that it covers. */
  tc_buffer staging;      /* A dense copy of a strided input, or the zeros of a fresh state. */
} tc_argument;

enum { TC_SHARES_NOTHING = -1, TC_SHARES_SEVERAL = -2 };

/* A result of the generated code. */
typedef struct tc_result {
  int64_t shape[TENSORC_MAX_RANK];
  int64_t extents[TENSORC_MAX_RANK]; /* The shape of its memory, where a cache has room to grow. */
  tc_span span;
  int64_t shared; /* The argument that the caller gave the same buffer, or a TC_SHARES_*. */
  bool in_place;  /* It extends its argument where that lies. */
  bool staged;    /* The result goes to `buffer`, and not straight to the caller's memory. */
  tc_buffer buffer;
  tc_buffer spare; /* Takes turns with `buffer` when the last result comes back as an input. */
} tc_result;

typedef struct tc_state {
  bool fresh;
  int64_t shape[TENSORC_MAX_RANK];
  int64_t extents[TENSORC_MAX_RANK];
  int64_t strides[TENSORC_MAX_RANK];
  tc_buffer value;
  tc_result *update;
  int32_t growth_axis;
  int64_t growth; /* The entries that the present run adds on that axis. */
} tc_state;

/* The size that a run gives to a named axis. */
typedef struct tc_symbol {
  int64_t size;
  const tensorc_port *source; /* NULL until the size is known. */
} tc_symbol;

struct tensorc_context {
  const tensorc_functions *functions; /* First, where tensorc.h looks for it. */
  alignas(TENSORC_CALL_CANCELLED_OFFSET) _Atomic int32_t cancelled;
  const tensorc_program *program;
  const tensorc_variant *variant;
  uint64_t random;

  tc_allocator allocator;
  tc_buffer self; /* The block that holds this struct and its arrays. */
  tc_buffer arena;
  tc_buffer scratch;
  tc_blocks blocks;
  tc_team team;

  tc_argument *arguments;
  tc_result *results;
  tc_state *states;
  tc_symbol *symbols;
  /* The same, as generated code takes them. */
  void **argument_data;
  const int64_t **argument_shapes;
  int64_t **result_shapes;
  const tensorc_tensor *outputs; /* The caller's, during a run. */
  struct tc_adapter *adapter;    /* NULL unless the model is a `tensorc_adapted`. */

  tensorc_status status;
  char message[1024];
};
static_assert(offsetof(tensorc_context, cancelled) == TENSORC_CALL_CANCELLED_OFFSET, "layout");

tensorc_status tc_create_context(const tensorc_model *model, const tensorc_options *given,
                                 tensorc_context **result);
void tc_destroy_context(tensorc_context *context);
void tc_trim_context(tensorc_context *context);
void tc_set_cancelled(tensorc_context *context, int32_t cancelled);
const char *tc_get_error(const tensorc_context *context);
tensorc_status tc_query_context(const tensorc_context *context, tensorc_context_info *info);

/* Generated code knows a running context as a call. */
static inline tensorc_call *tc_call_of(tensorc_context *context) { return (tensorc_call *)context; }
static inline tensorc_context *tc_context_of(tensorc_call *call) { return (tensorc_context *)call; }
