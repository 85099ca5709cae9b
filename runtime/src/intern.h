/* Gives each distinct string of a run a number, which is all that generated code sees of it. */
#pragma once

#include "context.h"

/* A hash set that numbers its strings in order. It does not own their characters. */
typedef struct tc_string_set {
  tensorc_string *strings;
  uint32_t *slots; /* Twice `capacity`. Each is 0, or 1 more than a string's number. */
  size_t count;
  size_t capacity; /* 0 or a power of two. */
} tc_string_set;

/* The bytes that `tc_fill_constants` needs. */
size_t tc_measure_constants(const tensorc_adapted *model);
void tc_fill_constants(tc_string_set *set, const tensorc_adapted *model, void *memory);

/* The id of a string, whose characters must last as long as the run. -1 after a failure. */
int64_t tc_intern(tensorc_context *context, tensorc_string string);

/* The string that has an id. One that no string has, as unwritten memory may hold, reads as "". */
tensorc_string tc_spell(const tensorc_context *context, int64_t id);
