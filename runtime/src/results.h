/* Where the results of a run are written, and how they reach the caller and the states. */
#pragma once

#include "context.h"

/* Gives `tensor` the type and rank of `port`, and these sizes. */
void tc_describe(tensorc_tensor *tensor, const tensorc_port *port, const int64_t *shape);

/* Describes `tensor`, and makes it a dense view of the context's memory. */
void tc_lend(tensorc_tensor *tensor, const tensorc_port *port, const int64_t *shape, void *data);

/* Records a result's shape, and checks it against the caller's buffer. */
tensorc_status tc_shape_result(tensorc_context *context, int64_t index, const int64_t *shape);

/* Dense memory for a result's extents, or NULL after a failure. */
void *tc_place_result(tensorc_context *context, int64_t index);

/* The room that a state of so many entries gets when it is moved. */
static inline int64_t tc_add_spare_entries(int64_t entries) {
  /* A long cache is most of a process's memory, so it grows by a smaller share. */
  int64_t generous = entries / 4, frugal = 128 + entries / 16;
  return entries + (generous < frugal ? generous : frugal) + 32;
}

/* Makes a state's pending update its value. */
void tc_commit_state(tensorc_context *context, tc_state *state, const tensorc_port *port);

/* Ends a run that succeeded. */
void tc_deliver_results(tensorc_context *context, tensorc_tensor *outputs);

/* For an output that has been given a new shape, which a view that the context lent does not have.
 */
static inline void tc_forget_loan(tensorc_tensor *output) {
  if (output->flags & TENSORC_CONTEXT_OWNED)
    output->data = NULL;
  output->flags &= ~(uint64_t)TENSORC_CONTEXT_OWNED;
}
