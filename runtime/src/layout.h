/* Where a tensor's elements lie in memory. Types, ranks and sizes must already be valid. */
#pragma once

#include "tensorc/tensorc.h"

#include <stdbool.h>

/* The addresses [begin, end). All zeros when empty. */
typedef struct tc_span {
  uintptr_t begin, end;
} tc_span;

static inline bool tc_spans_meet(tc_span a, tc_span b) {
  return a.begin < b.end && b.begin < a.end;
}

/* The bytes of a dense tensor, or -1 if a size is negative or its strides would overflow. */
int64_t tc_dense_bytes(tensorc_type type, int32_t rank, const int64_t *shape);

/* Finds the smallest span that holds every element. Fails if an offset overflows. */
bool tc_find_span(const tensorc_tensor *tensor, tc_span *span);

bool tc_is_dense(const tensorc_tensor *tensor);
void tc_find_dense_strides(int32_t rank, const int64_t *shape, int64_t *strides);

/* For a tensor with elements that is the start, along `axis`, of a dense one: that one's size on
 * the axis. Otherwise -1. */
int64_t tc_find_capacity(const tensorc_tensor *tensor, int32_t axis);

/* Whether two tensors with these spans share a byte. Errs towards yes on tangled strides. */
bool tc_tensors_overlap(const tensorc_tensor *a, tc_span a_span, const tensorc_tensor *b,
                        tc_span b_span);

/* Whether two elements of one tensor may lie in one place. */
bool tc_overlaps_itself(const tensorc_tensor *tensor);

void tc_copy_to_dense(const tensorc_tensor *source, void *dense);
void tc_copy_from_dense(const tensorc_tensor *target, const void *dense);
