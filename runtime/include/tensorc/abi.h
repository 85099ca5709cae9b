/* The whole contract between generated code and the runtime that is linked with it.
 * Users of a model need only tensorc.h. */
#ifndef TENSORC_ABI_H
#define TENSORC_ABI_H

#include "tensorc/tensorc.h"

#include <assert.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One run in progress. */
typedef struct tensorc_call tensorc_call;

/* Where a call has an atomic 32-bit word that is nonzero once it is cancelled. Generated code reads
 * it in each trip of the model's loops, and then returns nonzero with no failure recorded. */
enum { TENSORC_CALL_CANCELLED_OFFSET = 8 };

/* ---- What the compiler generates ---- */

/* `tensorc_model_run`. Returns 0, or nonzero after a runtime call has recorded a failure. Arguments
 * are dense, aligned only to their element, never written, and possibly empty. */
typedef int32_t (*tensorc_run_function)(tensorc_call *call, void *const *argument_data,
                                        const int64_t *const *argument_shapes);

/* `tensorc_model_shapes`. Makes the checks that depend on shapes alone, and writes each result's
 * sizes, with -1 where data decides. */
typedef int32_t (*tensorc_shapes_function)(tensorc_call *call,
                                           const int64_t *const *argument_shapes,
                                           int64_t *const *result_shapes);

/* The words in which a CPU reports its features. */
enum {
  TENSORC_CPUID_1_ECX = 0,
  TENSORC_CPUID_7_EBX,
  TENSORC_CPUID_7_ECX,
  TENSORC_CPUID_7_EDX,
  TENSORC_CPUID_7_1_EAX,
  TENSORC_CPUID_7_1_EDX,
  TENSORC_CPUID_80000001_ECX,
  TENSORC_XCR0, /* The registers that the operating system saves. */
  TENSORC_FEATURE_WORDS,

  TENSORC_HWCAP = 0, /* AArch64; the low halves of the auxiliary vector's entries. */
  TENSORC_HWCAP2
};

typedef struct tensorc_byte_range {
  uint64_t offset, bytes;
} tensorc_byte_range;

/* The model's code for one CPU. */
typedef struct tensorc_variant {
  const char *cpu;
  tensorc_run_function run;
  tensorc_shapes_function shapes;
  uint32_t features[TENSORC_FEATURE_WORDS]; /* The bits that must be set. */
  /* The parts of the program's weights that this code reads in an ordinary run. */
  size_t range_count;
  const tensorc_byte_range *ranges;
} tensorc_variant;

/* What an argument or result of the generated code is to the user. */
enum {
  TENSORC_ROLE_PORT = 0, /* The input or output `index`. */
  TENSORC_ROLE_STATE,    /* The old or new value of the state `index`. */
  TENSORC_ROLE_FRESH     /* A bool argument: whether the state `index` has no value yet. */
};

typedef struct tensorc_binding {
  const tensorc_port *port;
  int32_t role;
  int32_t index;
  /* For each axis of an argument: the number of its name, below `symbol_count`, or -1. */
  const int32_t *symbols;
  /* Nonzero for an argument whose data only `tensorc_rt_extend` reads. It need not be dense. */
  int64_t is_extended;
} tensorc_binding;

typedef struct tensorc_program {
  tensorc_model model;
  size_t argument_count;
  const tensorc_binding *arguments;
  size_t result_count;
  const tensorc_binding *results;
  size_t symbol_count;
  size_t variant_count;
  const tensorc_variant *variants; /* The most demanding comes first. */
  const void *weights;
} tensorc_program;

/* A model whose ports are not all plain tensors of numbers, or that works on strings. Its program
 * sees a string as a 64-bit id, and each port as these tensors, in order:
 *
 *   a tensor            itself, with axes of size 1 in front for those that it lacks
 *   a sequence          all its items' elements, as a vector; their shapes, [items, rank] of int64,
 *                       with -1 behind for the axes that an item lacks
 *   a map               the values, [entries]; the keys, [entries]
 *   a sequence of maps  the values, [items, entries]; the keys, [entries]
 *
 * An optional port, or a tensor with spare axes, is followed by a marker: an empty tensor [m, 0] of
 * int8, where m is 0 if there is no value, and else 1 more than the number of spare axes in use.
 * What a shape says is known before the run. */
typedef struct tensorc_adapted {
  tensorc_model model;
  const tensorc_program *program;
  /* The constant strings, by id; the first is empty. Each has a null character behind it, and lies
   * between two of the `string_count + 1` offsets. */
  size_t string_count;
  const char *string_bytes;
  const uint32_t *string_offsets;
} tensorc_adapted;

/* compiler/Emit writes these structs field by field. */
#if UINTPTR_MAX == UINT64_MAX
static_assert(sizeof(tensorc_axis) == 32, "layout");
static_assert(sizeof(tensorc_port) == 48, "layout");
static_assert(sizeof(tensorc_model) == 128, "layout");
static_assert(sizeof(tensorc_variant) == 72, "layout");
static_assert(sizeof(tensorc_binding) == 32, "layout");
static_assert(sizeof(tensorc_program) == 192, "layout");
static_assert(sizeof(tensorc_adapted) == 160, "layout");
#endif
static_assert(sizeof(tensorc_tensor) == 160, "layout");

/* ---- What the runtime provides ----
 *
 * Only the thread that entered the generated code may call these, except `tensorc_rt_threads`. A
 * pointer result is 64-byte aligned. It is NULL only after a failure has been recorded, and then
 * generated code returns nonzero. A negative byte count means overflow, and fails. */

/* The tables of a `tensorc_program` and of a `tensorc_adapted`. */
extern const tensorc_functions tensorc_rt_functions;
extern const tensorc_functions tensorc_rt_adapted_functions;

/* Memory for the planned temporaries. At most once in a run; kept between runs. */
void *tensorc_rt_arena(tensorc_call *call, int64_t bytes);

/* The pool, for sizes that cannot be planned. Every block is released when the run ends. */
void *tensorc_rt_acquire(tensorc_call *call, int64_t bytes);
void tensorc_rt_release(tensorc_call *call, void *block);

/* `sweep` releases each block acquired since `mark`, except those whose start is in `keep`. */
int64_t tensorc_rt_mark(tensorc_call *call);
void tensorc_rt_sweep(tensorc_call *call, int64_t mark, void *const *keep, int64_t keep_count);

/* The dense buffer for a result, aligned only to its element. Once for each result in a run. */
void *tensorc_rt_output(tensorc_call *call, int64_t index, const int64_t *shape);

/* A result that starts with the entries of an argument: its slices along `axis`. */
typedef struct tensorc_extension {
  int64_t argument, result, axis;
  int64_t kept; /* The number of entries: all of the argument's, or none. */
  /* For each position on the result's first axis, that on the argument's. NULL if the same. */
  const int64_t *rows;
} tensorc_extension;

/* In place of `tensorc_rt_output`: a dense buffer that starts with those entries, and is the
 * argument's own memory where that can be. It may be longer than the result, so `shape[axis]` is
 * replaced by its size. Generated code must not touch what lies beyond the result. */
void *tensorc_rt_extend(tensorc_call *call, const tensorc_extension *extension, int64_t *shape);

/* Calls `task` for each index below `count`. Each worker has `scratch_bytes` of its own. */
typedef void (*tensorc_task)(void *closure, int64_t index, void *scratch);
int32_t tensorc_rt_parallel_for(tensorc_call *call, tensorc_task task, void *closure, int64_t count,
                                int64_t scratch_bytes);
int64_t tensorc_rt_threads(tensorc_call *call);

/* The next seed from the context's stream. */
uint64_t tensorc_rt_random(tensorc_call *call);

enum { TENSORC_FAULT_SHAPE = 0, TENSORC_FAULT_VALUE = 1 };

/* Records a failure and returns nonzero. In `message`, `{N}` is `values[N]` and `{{` is a brace. */
int32_t tensorc_rt_fail(tensorc_call *call, int32_t fault, const char *message,
                        const int64_t *values);

/* ---- Strings ----
 *
 * `int32_t tensorc_rt_text_NAME(tensorc_call *, int64_t *words)` serves a `tensorc.text` op, in a
 * `tensorc_adapted`. The words are its operands, and its result replaces the first. It returns
 * nonzero after recording a failure. runtime/src/text.c and numerals.c have the functions.
 *
 * A table that they need is a constant string of 32-bit words. A table of cases has pairs of a code
 * point and its replacement, in order. An automaton has this header, and then:
 *
 *   for each ASCII character, its class
 *   `range_count` pairs of a code point and the class of all from there up to the next, in order
 *   for each class, the state to start in after such a character
 *   for each state and class, twice the next state, plus 1 if a match ends before the character
 *
 * The last class stands for the edge of the text. No match follows state 0. */
enum { TENSORC_AUTOMATON_CLASS_COUNT = 0, TENSORC_AUTOMATON_RANGE_COUNT, TENSORC_AUTOMATON_ASCII };

/* ---- What runtime/matrix provides ----
 *
 * `void tensorc_matrix_ROUTINE_TYPE(const tensorc_matrix_problem *, void *workspace, ...)` solves
 * one problem of a `tensorc.matrix` op, on any thread. The other arguments are the op's inputs and
 * outputs, padded to TENSORC_MATRIX_OPERANDS. */

enum { TENSORC_MATRIX_OPERANDS = 5 };

typedef struct tensorc_matrix_problem {
  int64_t m, n, r, s; /* The sizes that the op's description names. */
  int64_t workspace_bytes;
  int64_t offsets[TENSORC_MATRIX_OPERANDS]; /* Where this problem's elements start. */
} tensorc_matrix_problem;

#ifdef __cplusplus
}
#endif
#endif /* TENSORC_ABI_H */
