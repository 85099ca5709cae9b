/* The C interface of a model compiled by tensorc. Valid C99 and C++.
 *
 * Every call here is inline and goes through a table that belongs to the model, so models share no
 * symbol, and models from different releases can live in one process. A struct that starts with
 * `struct_size` may gain fields at its end in a later release; the others never change.
 *
 * No call prints, aborts or changes process-wide state. */
#ifndef TENSORC_INTERFACE_1
#define TENSORC_INTERFACE_1

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only if old callers can no longer use new models. */
#define TENSORC_ABI_VERSION 1

/* The function, of type `tensorc_entry`, that every shared library exports for `dlsym`. */
#define TENSORC_ENTRY_NAME "tensorc_get_model"

/* The most axes that an input or output may have. */
#define TENSORC_MAX_RANK 16

typedef int32_t tensorc_status;
enum {
  TENSORC_OK = 0,
  TENSORC_BAD_ARGUMENT = 1,    /* A null pointer, a wrong count, or tensors that overlap. */
  TENSORC_BAD_TYPE = 2,        /* A tensor has the wrong element type. */
  TENSORC_BAD_SHAPE = 3,       /* A rank or a size is wrong. */
  TENSORC_BAD_VALUE = 4,       /* An element is out of range, such as an index. */
  TENSORC_OUT_OF_MEMORY = 5,   /* The allocator refused, or a size overflows. */
  TENSORC_UNSUPPORTED_CPU = 6, /* This CPU lacks features that the model was compiled for. */
  TENSORC_UNSUPPORTED_ABI = 7, /* The model and this header come from incompatible releases. */
  TENSORC_CANCELLED = 8        /* `tensorc_cancel` stopped the run. */
};

/* Element types, numbered as in ONNX. A bool is a byte that holds 0 or 1. A type narrower than a
 * byte takes a whole byte for each element, with the value in the low bits. */
typedef int32_t tensorc_type;
enum {
  TENSORC_NONE = 0, /* An optional input or output that has no value. */
  TENSORC_F32 = 1,
  TENSORC_U8 = 2,
  TENSORC_I8 = 3,
  TENSORC_U16 = 4,
  TENSORC_I16 = 5,
  TENSORC_I32 = 6,
  TENSORC_I64 = 7,
  TENSORC_STRING = 8, /* Each element is a `tensorc_string`. */
  TENSORC_BOOL = 9,
  TENSORC_F16 = 10,
  TENSORC_F64 = 11,
  TENSORC_U32 = 12,
  TENSORC_U64 = 13,
  TENSORC_BF16 = 16,
  TENSORC_F8E4M3FN = 17,
  TENSORC_F8E4M3FNUZ = 18,
  TENSORC_F8E5M2 = 19,
  TENSORC_F8E5M2FNUZ = 20,
  TENSORC_U4 = 21,
  TENSORC_I4 = 22,
  TENSORC_F4E2M1 = 23,
  TENSORC_F8E8M0 = 24,
  TENSORC_U2 = 25,
  TENSORC_I2 = 26,
  TENSORC_F6E2M3 = 27,
  TENSORC_F6E3M2 = 28,

  /* These have rank 1 and no strides, and their elements are `tensorc_tensor`s. */
  TENSORC_SEQUENCE = 256, /* The items, which are tensors or maps. */
  TENSORC_MAP = 257       /* Two vectors of one length: the keys, and then the values. */
};

/* UTF-8. In an output, a null character follows the `size` bytes. */
typedef struct tensorc_string {
  const char *data;
  size_t size;
} tensorc_string;

/* A view of memory that someone else owns. Start from all zeros. */
typedef struct tensorc_tensor {
  void *data; /* Aligned to the element's size. May be NULL if there are no elements. */
  tensorc_type type;
  int32_t rank;
  int64_t shape[TENSORC_MAX_RANK];
  const int64_t *strides; /* One for each axis, in elements; NULL means dense and row-major. */
  uint64_t flags;
} tensorc_tensor;

/* A flag that `tensorc_run` sets on an output that it placed in the context's memory. Passing such
 * an output to another run asks for the context's memory again. */
#define TENSORC_CONTEXT_OWNED 1u

/* One axis of an input or output. Input axes that share a name are meant to have the same size. */
typedef struct tensorc_axis {
  int64_t size;     /* -1 if it is chosen at run time. */
  int64_t min, max; /* Inclusive bounds on the size. */
  const char *name; /* Empty if it has none. */
} tensorc_axis;

enum {
  TENSORC_FORM_SEQUENCE = 1, /* The port's type and axes are those of each item. */
  TENSORC_FORM_MAP = 2,      /* The port's type is that of the values, and its rank is 0. */
  TENSORC_FORM_OPTIONAL = 4, /* The value may have the type TENSORC_NONE. */
  TENSORC_FORM_DEFAULT = 8   /* The model has a value of its own for when it does. */
};

/* How a port differs from a plain tensor. All zeros if it does not. */
typedef struct tensorc_form {
  uint32_t flags;
  tensorc_type key_type; /* Of a map. */
  int32_t spare_axes;    /* An output may have up to this many axes fewer than its port. */
  int32_t reserved;
} tensorc_form;

/* An input, an output or a state. */
typedef struct tensorc_port {
  size_t struct_size;
  const char *name;
  tensorc_type type;
  int32_t rank;
  const tensorc_axis *axes;
  tensorc_form form; /* Read it with `tensorc_port_form`. */
} tensorc_port;

/* A compiled model. It is immutable, may be shared by any number of threads and contexts, and lives
 * as long as its library is loaded. */
typedef struct tensorc_model {
  size_t struct_size;
  uint64_t abi_version;
  const struct tensorc_functions *functions;
  const char *name;
  size_t input_count;
  const tensorc_port *const *inputs;
  size_t output_count;
  const tensorc_port *const *outputs;
  size_t state_count; /* Tensors that a context carries from one run to the next. */
  const tensorc_port *const *states;
  const char *compiler_version;
  const char *target; /* The target triple. */
  const char *cpus;   /* The CPUs that it has code for, separated by commas. */
  const char *flags;  /* The flags that it was compiled with. */
  uint64_t weight_bytes;
  size_t default_count; /* Read it with `tensorc_default_count`. */
} tensorc_model;

static inline tensorc_form tensorc_port_form(const tensorc_port *port) {
  tensorc_form plain = {0, TENSORC_NONE, 0, 0};
  return port->struct_size > offsetof(tensorc_port, form) ? port->form : plain;
}

/* How many inputs with a default follow the first `input_count` in `inputs`. A call may pass any
 * number of them. */
static inline size_t tensorc_default_count(const tensorc_model *model) {
  return model->struct_size > offsetof(tensorc_model, default_count) ? model->default_count : 0;
}

typedef const tensorc_model *(*tensorc_entry)(void);

/* Holds the scratch memory, threads and state for runs of one model. It serves one caller at a
 * time, on any thread, and stays usable after an error and in the child of a `fork`. */
typedef struct tensorc_context tensorc_context;

typedef void (*tensorc_job)(void *argument, int32_t index);

/* Start from `tensorc_default_options()`. */
typedef struct tensorc_options {
  size_t struct_size;
  /* The most threads that a run uses, counting the caller's. Results do not depend on it. 0 means
   * the CPUs that the process may use, given its affinity and its cgroup's quota. */
  int64_t threads;
  /* Starts the stream that random operators draw from. */
  uint64_t seed;

  /* Both or neither. They supply all of the context's memory, and are called only on the thread
   * that is using the context. `allocate` returns NULL to refuse. */
  void *(*allocate)(void *allocator, size_t bytes, size_t alignment);
  void (*deallocate)(void *allocator, void *block, size_t bytes);
  void *allocator;

  /* Replaces the context's own threads. It must call `job(argument, i)` once for each i in
   * [0, count), in any order and on any threads, and return when all have finished. `count` is at
   * most `threads`, and no job waits for another. */
  void (*parallel_for)(void *executor, tensorc_job job, void *argument, int32_t count);
  void *executor;
} tensorc_options;

typedef struct tensorc_context_info {
  size_t struct_size;
  const char *cpu; /* The one among the model's CPUs whose code this context runs. */
  int64_t threads;
  uint64_t arena_bytes; /* The part of `total_bytes` that holds planned temporaries. */
  uint64_t total_bytes; /* All that the context holds now; weights belong to the model. */
  uint64_t allocations; /* Calls to the allocator so far. A warm run makes none. */
} tensorc_context_info;

/* What the calls below go through. */
typedef struct tensorc_functions {
  size_t struct_size;
  tensorc_status (*create)(const tensorc_model *, const tensorc_options *, tensorc_context **);
  void (*destroy)(tensorc_context *);
  const char *(*error)(const tensorc_context *);
  tensorc_status (*query)(const tensorc_context *, tensorc_context_info *);
  tensorc_status (*run)(tensorc_context *, const tensorc_tensor *, size_t, tensorc_tensor *,
                        size_t);
  tensorc_status (*output_shapes)(tensorc_context *, const tensorc_tensor *, size_t,
                                  tensorc_tensor *, size_t);
  tensorc_status (*state_reset)(tensorc_context *);
  tensorc_status (*state_get)(tensorc_context *, size_t, tensorc_tensor *);
  tensorc_status (*state_set)(tensorc_context *, size_t, const tensorc_tensor *);
  void (*set_cancelled)(tensorc_context *, int32_t);
  void (*trim)(tensorc_context *);
} tensorc_functions;

/* Every context starts with a pointer to its model's table. */
static inline const tensorc_functions *tensorc_context_functions(const tensorc_context *context) {
  return *(const tensorc_functions *const *)(const void *)context;
}

/* Whether the context's library, which may come from an older release, has an entry. */
#define TENSORC_CHECK_ENTRY(context, entry)                                                        \
  (!(context) ? TENSORC_BAD_ARGUMENT                                                               \
   : tensorc_context_functions(context)->struct_size > offsetof(tensorc_functions, entry)          \
       ? TENSORC_OK                                                                                \
       : TENSORC_UNSUPPORTED_ABI)

static inline tensorc_options tensorc_default_options(void) {
  tensorc_options options = {sizeof(tensorc_options), 0, 0, NULL, NULL, NULL, NULL, NULL};
  return options;
}

/* Makes a context, which the caller destroys. `options` may be NULL, and is not kept. On failure
 * `*context` is NULL, and `tensorc_status_string` says why. */
static inline tensorc_status tensorc_context_create(const tensorc_model *model,
                                                    const tensorc_options *options,
                                                    tensorc_context **context) {
  if (!context)
    return TENSORC_BAD_ARGUMENT;
  *context = NULL;
  if (!model)
    return TENSORC_BAD_ARGUMENT;
  if (model->abi_version != TENSORC_ABI_VERSION)
    return TENSORC_UNSUPPORTED_ABI;
  return model->functions->create(model, options, context);
}

/* Stops the context's threads and frees its memory. Accepts NULL. */
static inline void tensorc_context_destroy(tensorc_context *context) {
  if (context)
    tensorc_context_functions(context)->destroy(context);
}

/* Why the last call on the context failed, or "" if it did not. Valid until the next call. */
static inline const char *tensorc_context_error(const tensorc_context *context) {
  return context ? tensorc_context_functions(context)->error(context) : "there is no context";
}

static inline tensorc_status tensorc_context_query(const tensorc_context *context,
                                                   tensorc_context_info *info) {
  if (!context || !info)
    return TENSORC_BAD_ARGUMENT;
  info->struct_size = sizeof(tensorc_context_info);
  return tensorc_context_functions(context)->query(context, info);
}

/* Runs the model once. Tensors come in the order of the model's ports. Inputs are only read, and
 * none of the caller's pointers is kept after the call.
 *
 * An output with `data` is the caller's buffer, and must state the result's type and shape. An
 * output without is filled in with a view of the context's memory. That view may be an input of the
 * next run, and is valid until that run returns. Sequences, maps and the characters of
 * strings always come back in the context's memory.
 *
 * An output may overlap no other tensor, with one exception for updates in place: an input and an
 * output may have the same `data` if both give `strides`, and the same ones.
 *
 * On failure the outputs' elements are unspecified and the state is as it was. */
static inline tensorc_status tensorc_run(tensorc_context *context, const tensorc_tensor *inputs,
                                         size_t input_count, tensorc_tensor *outputs,
                                         size_t output_count) {
  if (!context)
    return TENSORC_BAD_ARGUMENT;
  return tensorc_context_functions(context)->run(context, inputs, input_count, outputs,
                                                 output_count);
}

/* Makes the run in progress, and each later one until `tensorc_resume`, fail with
 * TENSORC_CANCELLED. It does not wait, and a run that is nearly done may still succeed. This call
 * alone may be made during another, from any thread or from a signal handler. */
static inline tensorc_status tensorc_cancel(tensorc_context *context) {
  tensorc_status status = TENSORC_CHECK_ENTRY(context, set_cancelled);
  if (status == TENSORC_OK)
    tensorc_context_functions(context)->set_cancelled(context, 1);
  return status;
}

/* Lets a context run again after `tensorc_cancel`. No run may be in progress. */
static inline tensorc_status tensorc_resume(tensorc_context *context) {
  tensorc_status status = TENSORC_CHECK_ENTRY(context, set_cancelled);
  if (status == TENSORC_OK)
    tensorc_context_functions(context)->set_cancelled(context, 0);
  return status;
}

/* Gives back the memory that runs have made the context take, except that of its states. Views of
 * the context's memory end here. The next run allocates what it needs. */
static inline tensorc_status tensorc_context_trim(tensorc_context *context) {
  tensorc_status status = TENSORC_CHECK_ENTRY(context, trim);
  if (status == TENSORC_OK)
    tensorc_context_functions(context)->trim(context);
  return status;
}

/* Gives each output the type, rank and shape that a run on inputs of these shapes would, with -1
 * for a size that depends on data. The rank is -1 if data decides it, or whether there is a value.
 * No numbers or strings are read, and the outputs' `data` are left as they are. */
static inline tensorc_status tensorc_output_shapes(tensorc_context *context,
                                                   const tensorc_tensor *inputs, size_t input_count,
                                                   tensorc_tensor *outputs, size_t output_count) {
  if (!context)
    return TENSORC_BAD_ARGUMENT;
  return tensorc_context_functions(context)->output_shapes(context, inputs, input_count, outputs,
                                                           output_count);
}

/* Returns every state to how it starts: empty or zero, or the initial value that the model gives.
 */
static inline tensorc_status tensorc_state_reset(tensorc_context *context) {
  return context ? tensorc_context_functions(context)->state_reset(context) : TENSORC_BAD_ARGUMENT;
}

/* Gives a read-only view of a state, valid until the next run or change of state. Fails if no run
 * or `tensorc_state_set` has given the state a value since the last reset. */
static inline tensorc_status tensorc_state_get(tensorc_context *context, size_t index,
                                               tensorc_tensor *value) {
  if (!context)
    return TENSORC_BAD_ARGUMENT;
  return tensorc_context_functions(context)->state_get(context, index, value);
}

/* Copies `value` into a state. */
static inline tensorc_status tensorc_state_set(tensorc_context *context, size_t index,
                                               const tensorc_tensor *value) {
  if (!context)
    return TENSORC_BAD_ARGUMENT;
  return tensorc_context_functions(context)->state_set(context, index, value);
}

static inline const char *tensorc_status_string(tensorc_status status) {
  static const char *const strings[] = {
      "success",
      "an argument is invalid",
      "an element type is wrong",
      "a shape is wrong",
      "a value is out of range",
      "out of memory",
      "this CPU lacks features that the model was compiled for",
      "the model was compiled by an incompatible release of tensorc",
      "the run was cancelled"};
  return status >= 0 && status <= TENSORC_CANCELLED ? strings[status] : "unknown status";
}

/* The type's name in NumPy, with ml_dtypes for those that NumPy lacks. */
static inline const char *tensorc_type_name(tensorc_type type) {
  /* clang-format off */
  static const char *const names[] = {
      NULL, "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool",
      "float16", "float64", "uint32", "uint64", NULL, NULL, "bfloat16", "float8_e4m3fn",
      "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "uint4", "int4", "float4_e2m1fn",
      "float8_e8m0fnu", "uint2", "int2", "float6_e2m3fn", "float6_e3m2fn"};
  /* clang-format on */
  if (type == TENSORC_SEQUENCE || type == TENSORC_MAP)
    return type == TENSORC_MAP ? "map" : "sequence";
  return type >= 0 && type <= TENSORC_F6E3M2 && names[type] ? names[type] : "unknown";
}

/* The bytes that one element takes, or 0 for what is not an element type. */
static inline size_t tensorc_type_size(tensorc_type type) {
  static const unsigned char sizes[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8, 0,
                                        0, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  if (type == TENSORC_STRING)
    return sizeof(tensorc_string);
  return type >= 0 && type <= TENSORC_F6E3M2 ? sizes[type] : 0;
}

/* The bytes of a dense tensor of this type and shape: 0 if a size is unknown, and SIZE_MAX, which
 * no allocator grants, on overflow. */
static inline size_t tensorc_tensor_bytes(const tensorc_tensor *tensor) {
  size_t bytes = tensorc_type_size(tensor->type);
  for (int32_t axis = 0; axis < tensor->rank && axis < TENSORC_MAX_RANK; ++axis) {
    if (tensor->shape[axis] <= 0)
      return 0;
    uint64_t size = (uint64_t)tensor->shape[axis];
    bytes = bytes > SIZE_MAX / size ? SIZE_MAX : bytes * (size_t)size;
  }
  return bytes;
}

#ifdef __cplusplus
}
#endif
#endif /* TENSORC_INTERFACE_1 */
