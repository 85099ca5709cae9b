#include "layout.h"

#include <string.h>

/* The largest offset that is accepted: more than any address space, and safe to add up. */
static const int64_t offset_limit = INT64_MAX >> 6;

int64_t tc_dense_bytes(tensorc_type type, int32_t rank, const int64_t *shape) {
  int64_t bytes = (int64_t)tensorc_type_size(type);
  bool empty = false;
  for (int32_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 0)
      empty = true;
    else if (shape[axis] < 0 || __builtin_mul_overflow(bytes, shape[axis], &bytes))
      return -1;
  }
  return empty ? 0 : bytes;
}

static int64_t element_bytes(const tensorc_tensor *tensor) {
  return (int64_t)tensorc_type_size(tensor->type);
}

bool tc_find_span(const tensorc_tensor *tensor, tc_span *span) {
  *span = (tc_span){0, 0};
  int64_t bytes = tc_dense_bytes(tensor->type, tensor->rank, tensor->shape);
  if (bytes <= 0)
    return bytes == 0;
  int64_t below = 0;
  int64_t above = tensor->strides ? element_bytes(tensor) : bytes;
  for (int32_t axis = 0; tensor->strides && axis < tensor->rank; ++axis) {
    int64_t reach = 0;
    if (__builtin_mul_overflow((tensor->shape[axis] - 1) * element_bytes(tensor),
                               tensor->strides[axis], &reach) ||
        reach > offset_limit || reach < -offset_limit)
      return false;
    if (reach < 0)
      below -= reach;
    else
      above += reach;
  }
  *span = (tc_span){(uintptr_t)tensor->data - below, (uintptr_t)tensor->data + above};
  return span->begin < span->end;
}

/* The first of the trailing axes that are laid out as in a dense tensor, and their bytes. */
static int32_t find_dense_tail(const tensorc_tensor *tensor, int64_t *bytes) {
  int64_t elements = 1;
  int32_t axis = tensor->rank;
  for (; axis > 0; --axis) {
    if (tensor->strides && tensor->shape[axis - 1] > 1 && tensor->strides[axis - 1] != elements)
      break;
    elements *= tensor->shape[axis - 1];
  }
  *bytes = elements * element_bytes(tensor);
  return axis;
}

bool tc_is_dense(const tensorc_tensor *tensor) {
  int64_t bytes = 0;
  return !tensor->strides || find_dense_tail(tensor, &bytes) == 0;
}

void tc_find_dense_strides(int32_t rank, const int64_t *shape, int64_t *strides) {
  uint64_t elements = 1; /* It may wrap only where the tensor is empty. */
  for (int32_t axis = rank - 1; axis >= 0; --axis) {
    strides[axis] = (int64_t)elements;
    elements *= (uint64_t)shape[axis];
  }
}

int64_t tc_find_capacity(const tensorc_tensor *tensor, int32_t axis) {
  tensorc_tensor whole = *tensor;
  int32_t outer = axis - 1;
  while (outer >= 0 && tensor->shape[outer] == 1)
    --outer;
  if (tensor->strides && outer >= 0)
    whole.shape[axis] = tensor->strides[outer] /
                        tc_dense_bytes(TENSORC_U8, tensor->rank - axis - 1, &whole.shape[axis + 1]);
  return whole.shape[axis] >= tensor->shape[axis] &&
                 tc_dense_bytes(whole.type, whole.rank, whole.shape) > 0 && tc_is_dense(&whole)
             ? whole.shape[axis]
             : -1;
}

/* The offsets `bytes * i`, for i from 0 to `last`. */
typedef struct progression {
  int64_t bytes, last;
} progression;

/* The offsets that are a sum of one from each progression. Larger steps come first. */
typedef struct lattice {
  progression terms[2 * (TENSORC_MAX_RANK + 1)];
  int count;
  bool merged; /* Two terms had the same step. */
} lattice;

static void add_term(lattice *sums, progression term) {
  int at = 0;
  while (at < sums->count && sums->terms[at].bytes > term.bytes)
    ++at;
  if (at < sums->count && sums->terms[at].bytes == term.bytes) {
    sums->terms[at].last += term.last;
    sums->merged = true;
    return;
  }
  memmove(&sums->terms[at + 1], &sums->terms[at], (size_t)(sums->count++ - at) * sizeof term);
  sums->terms[at] = term;
}

/* Adds the offsets of a tensor's bytes from the start of its span, which are also their distances
 * from its last byte. Returns whether an axis has stride 0. */
static bool add_tensor(lattice *sums, const tensorc_tensor *tensor) {
  int64_t row_bytes = 0;
  int32_t outer_rank = find_dense_tail(tensor, &row_bytes);
  if (row_bytes > 1)
    add_term(sums, (progression){1, row_bytes - 1});
  bool repeats = false;
  for (int32_t axis = 0; axis < outer_rank; ++axis) {
    if (tensor->shape[axis] == 1)
      continue;
    int64_t step = tensor->strides[axis] * element_bytes(tensor);
    if (step == 0)
      repeats = true;
    else
      add_term(sums, (progression){step < 0 ? -step : step, tensor->shape[axis] - 1});
  }
  return repeats;
}

static int64_t largest_sum(const lattice *sums, int first) {
  int64_t sum = 0;
  for (int i = first; i < sums->count; ++i)
    sum += sums->terms[i].bytes * sums->terms[i].last;
  return sum;
}

/* Whether the terms from `first` on can add up to `offset`; also true once `budget` is spent. For
 * slices of one array, each level has a candidate or two. */
static bool reaches(const lattice *sums, int first, int64_t offset, int *budget) {
  if (first == sums->count)
    return offset == 0;
  progression term = sums->terms[first];
  int64_t rest = largest_sum(sums, first + 1);
  int64_t i = offset / term.bytes < term.last ? offset / term.bytes : term.last;
  for (; i >= 0 && offset - i * term.bytes <= rest; --i)
    if (--*budget < 0 || reaches(sums, first + 1, offset - i * term.bytes, budget))
      return true;
  return false;
}

bool tc_tensors_overlap(const tensorc_tensor *a, tc_span a_span, const tensorc_tensor *b,
                        tc_span b_span) {
  if (!tc_spans_meet(a_span, b_span))
    return false;
  /* A shared byte is at a.begin + x and at b.end - 1 - y, for offsets x of a and y of b. */
  lattice sums = {.count = 0};
  add_tensor(&sums, a);
  add_tensor(&sums, b);
  int budget = 1 << 16;
  return reaches(&sums, 0, (int64_t)(b_span.end - 1 - a_span.begin), &budget);
}

bool tc_overlaps_itself(const tensorc_tensor *tensor) {
  if (!tensor->strides || tensorc_tensor_bytes(tensor) == 0)
    return false;
  lattice sums = {.count = 0};
  if (add_tensor(&sums, tensor) || sums.merged)
    return true;
  for (int i = 0; i < sums.count; ++i)
    if (sums.terms[i].bytes <= largest_sum(&sums, i + 1))
      return true;
  return false;
}

/* Copies each contiguous row, counting through the outer axes like an odometer. */
static void copy_rows(const tensorc_tensor *tensor, char *dense, bool to_dense) {
  size_t bytes = tensorc_tensor_bytes(tensor);
  int64_t row_bytes = 0;
  int32_t outer_rank = find_dense_tail(tensor, &row_bytes);
  int64_t position[TENSORC_MAX_RANK] = {0};
  int64_t offset = 0;
  for (size_t done = 0; done < bytes; done += (size_t)row_bytes) {
    char *row = (char *)tensor->data + offset * element_bytes(tensor);
    memcpy(to_dense ? dense + done : row, to_dense ? row : dense + done, (size_t)row_bytes);
    for (int32_t axis = outer_rank - 1; axis >= 0; --axis) {
      if (++position[axis] < tensor->shape[axis]) {
        offset += tensor->strides[axis];
        break;
      }
      offset -= tensor->strides[axis] * (tensor->shape[axis] - 1);
      position[axis] = 0;
    }
  }
}

void tc_copy_to_dense(const tensorc_tensor *source, void *dense) { copy_rows(source, dense, true); }

void tc_copy_from_dense(const tensorc_tensor *target, const void *dense) {
  copy_rows(target, (char *)dense, false);
}
