/* tensorc._native: the C API for Python. It takes only feeds that need no conversion, and leaves
 * the rest, with their error messages, to the package. _native.pyi documents each function. */
#include "interrupt.h"
#include "values.h"

#include <dlfcn.h>

static const char library_capsule[] = "tensorc.library";
static const char context_capsule[] = "tensorc.context";

static PyObject *raise_status(tensorc_status status, const char *message) {
  PyObject *errors = PyImport_ImportModule("tensorc.errors");
  PyObject *error =
      errors ? PyObject_CallMethod(errors, "from_status", "iy", status, message) : NULL;
  if (error)
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  Py_XDECREF(errors);
  return NULL;
}

/* ---- Libraries: a capsule of the model, whose context is the handle from `dlopen` ---- */

static void close_library(PyObject *library) { dlclose(PyCapsule_GetContext(library)); }

static PyObject *load(PyObject *module, PyObject *path) {
  const char *name = PyBytes_AsString(path);
  if (!name)
    return NULL;
  void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return PyErr_Format(PyExc_OSError, "%s", dlerror());
  tensorc_entry entry = (tensorc_entry)dlsym(handle, TENSORC_ENTRY_NAME);
  PyObject *library = NULL;
  if (!entry)
    PyErr_SetString(PyExc_OSError, "it was not compiled by tensorc");
  else if (entry()->abi_version != TENSORC_ABI_VERSION)
    PyErr_SetString(PyExc_OSError, tensorc_status_string(TENSORC_UNSUPPORTED_ABI));
  else
    library = PyCapsule_New((void *)entry(), library_capsule, close_library);
  if (library)
    PyCapsule_SetContext(library, handle);
  else
    dlclose(handle);
  return library;
}

static PyObject *describe_ports(const tensorc_port *const *ports, size_t count) {
  PyObject *list = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; list && i < count; ++i) {
    PyObject *axes = PyList_New(ports[i]->rank);
    for (int32_t j = 0; axes && j < ports[i]->rank; ++j) {
      const tensorc_axis *axis = &ports[i]->axes[j];
      axes = put_item(axes, (size_t)j,
                      Py_BuildValue("LLLs", (long long)axis->size, (long long)axis->min,
                                    (long long)axis->max, axis->name));
    }
    tensorc_form form = tensorc_port_form(ports[i]);
    list = put_item(list, i,
                    Py_BuildValue("ssNIz", ports[i]->name, tensorc_type_name(ports[i]->type), axes,
                                  form.flags,
                                  form.key_type ? tensorc_type_name(form.key_type) : NULL));
  }
  return list;
}

static size_t count_inputs(const tensorc_model *model) {
  return model->input_count + tensorc_default_count(model);
}

static PyObject *describe(PyObject *module, PyObject *library) {
  const tensorc_model *model = PyCapsule_GetPointer(library, library_capsule);
  if (!model)
    return NULL;
  return Py_BuildValue(
      "NNN{s:s,s:s,s:s,s:s,s:s,s:K}", describe_ports(model->inputs, count_inputs(model)),
      describe_ports(model->outputs, model->output_count),
      describe_ports(model->states, model->state_count), "name", model->name, "compiler_version",
      model->compiler_version, "target", model->target, "cpus", model->cpus, "flags", model->flags,
      "weight_bytes", (unsigned long long)model->weight_bytes);
}

/* ---- Contexts ---- */

typedef struct binding {
  const tensorc_model *model;
  tensorc_context *context;
  PyObject *held;   /* The arguments of `create`, which keep the library and the tuples alive. */
  PyObject *names;  /* Of the inputs. */
  PyObject *dtypes; /* Of the inputs, the outputs and the states. */
  int64_t (*strides)[TENSORC_MAX_RANK]; /* Room for those of each tensor. */
  tensorc_tensor tensors[];             /* The inputs, then the outputs. */
} binding;

static PyArray_Descr *dtype_at(const binding *self, size_t index) {
  return (PyArray_Descr *)PyTuple_GetItem(self->dtypes, (Py_ssize_t)index);
}

static void free_binding(binding *self) {
  tensorc_context_destroy(self->context);
  Py_DECREF(self->held);
  PyMem_Free(self);
}

static void destroy_context(PyObject *capsule) {
  free_binding(PyCapsule_GetPointer(capsule, context_capsule));
}

static PyObject *create(PyObject *module, PyObject *arguments) {
  PyObject *library = NULL, *names = NULL, *dtypes = NULL;
  long long threads = 0;
  unsigned long long seed = 0;
  if (!PyArg_ParseTuple(arguments, "OO!O!LK", &library, &PyTuple_Type, &names, &PyTuple_Type,
                        &dtypes, &threads, &seed))
    return NULL;
  const tensorc_model *model = PyCapsule_GetPointer(library, library_capsule);
  if (!model)
    return NULL;
  size_t count = count_inputs(model) + model->output_count;
  binding *self =
      PyMem_Calloc(1, sizeof(binding) + count * (sizeof(tensorc_tensor) + sizeof *self->strides));
  if (!self)
    return PyErr_NoMemory();
  *self =
      (binding){model, NULL, Py_NewRef(arguments), names, dtypes, (void *)(self->tensors + count)};
  tensorc_options options = tensorc_default_options();
  options.threads = threads;
  options.seed = seed;
  tensorc_status status = tensorc_context_create(model, &options, &self->context);
  PyObject *capsule = status ? raise_status(status, tensorc_status_string(status))
                             : PyCapsule_New(self, context_capsule, destroy_context);
  if (!capsule)
    free_binding(self);
  return capsule;
}

/* Whether the output is an array of numbers whose shape is known before the run. */
static bool is_foreseen(const tensorc_tensor *tensor) {
  for (int32_t axis = 0; axis < tensor->rank; ++axis)
    if (tensor->shape[axis] < 0)
      return false;
  return tensor->rank >= 0 && tensor->type != TENSORC_STRING && tensorc_type_size(tensor->type) > 0;
}

/* The array that receives an output: `given`, or a new one if that is None. */
static PyObject *bind_output_item(binding *self, size_t index, PyObject *given) {
  size_t position = count_inputs(self->model) + index;
  tensorc_tensor *output = &self->tensors[position];
  if (given == Py_None) {
    PyObject *array = make_array(dtype_at(self, position), output);
    output->data = array ? PyArray_DATA((PyArrayObject *)array) : NULL;
    return array;
  }
  const tensorc_port *port = self->model->outputs[index];
  if (port->type != TENSORC_STRING &&
      view_array(given, dtype_at(self, position), port, output, self->strides[position]) &&
      PyArray_ISWRITEABLE((PyArrayObject *)given))
    return Py_NewRef(given);
  return PyErr_Format(PyExc_TypeError, "output '%s': out must be a writable array of %s",
                      port->name,
                      port->type == TENSORC_STRING ? "numbers" : tensorc_type_name(port->type));
}

/* Results go straight into arrays, except new ones whose size only the run can tell. */
static PyObject *run_on_inputs(binding *self, PyObject *out) {
  size_t input_count = count_inputs(self->model);
  size_t output_count = self->model->output_count;
  tensorc_tensor *outputs = self->tensors + input_count;
  tensorc_status status =
      tensorc_output_shapes(self->context, self->tensors, input_count, outputs, output_count);
  if (status)
    return raise_status(status, tensorc_context_error(self->context));

  PyObject *results = PyList_New((Py_ssize_t)output_count);
  for (size_t i = 0; results && i < output_count; ++i) {
    outputs[i].data = NULL;
    outputs[i].strides = NULL;
    PyObject *given = out ? PyTuple_GetItem(out, (Py_ssize_t)i) : Py_None;
    if (given != Py_None || is_foreseen(&outputs[i]))
      results = put_item(results, i, given ? bind_output_item(self, i, given) : NULL);
  }
  if (!results)
    return NULL;

  bool is_interruptible = begin_interruptible(self->context);
  PyThreadState *thread = PyEval_SaveThread();
  status = tensorc_run(self->context, self->tensors, input_count, outputs, output_count);
  if (is_interruptible)
    end_interruptible(self->context);
  PyEval_RestoreThread(thread);
  if (status) {
    Py_DECREF(results);
    if (status == TENSORC_CANCELLED && PyErr_CheckSignals() < 0)
      return NULL;
    return raise_status(status, tensorc_context_error(self->context));
  }
  for (size_t i = 0; results && i < output_count; ++i)
    if (outputs[i].flags & TENSORC_CONTEXT_OWNED)
      results = put_item(results, i, make_value(dtype_at(self, input_count + i), &outputs[i]));
  return results;
}

static PyObject *run(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
  if (count != 2 && count != 3)
    return PyErr_Format(PyExc_TypeError, "run() takes a context, a feed, and perhaps outputs");
  PyObject *out = count == 3 ? arguments[2] : NULL;
  binding *self = PyCapsule_GetPointer(arguments[0], context_capsule);
  if (!self)
    return NULL;
  PyObject *feed = arguments[1];
  Py_ssize_t input_count = (Py_ssize_t)count_inputs(self->model);
  if (!PyDict_Check(feed))
    Py_RETURN_NONE;
  /* Another thread may change the feed during the run, so its values are held here. */
  PyObject *held = PyList_New(0);
  Py_ssize_t found = 0;
  bool fits = held != NULL;
  for (Py_ssize_t i = 0; fits && i < input_count; ++i) {
    PyObject *value = PyDict_GetItem(feed, PyTuple_GetItem(self->names, i));
    const tensorc_port *port = self->model->inputs[i];
    PyArray_Descr *dtype = dtype_at(self, (size_t)i);
    found += value != NULL;
    if (out && port->type != TENSORC_STRING && !tensorc_port_form(port).flags)
      fits = view_array(value, dtype, port, &self->tensors[i], self->strides[i]) &&
             PyList_Append(held, value) == 0;
    else
      fits = view_value(value, dtype, port, &self->tensors[i], held);
  }
  if (!fits || found != PyDict_Size(feed)) {
    Py_XDECREF(held);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
  }
  PyObject *results = run_on_inputs(self, out);
  Py_DECREF(held);
  return results;
}

static PyObject *query(PyObject *module, PyObject *capsule) {
  binding *self = PyCapsule_GetPointer(capsule, context_capsule);
  tensorc_context_info info = {0};
  if (!self)
    return NULL;
  tensorc_context_query(self->context, &info);
  return Py_BuildValue("{s:s,s:L,s:K,s:K,s:K}", "cpu", info.cpu, "threads", (long long)info.threads,
                       "arena_bytes", (unsigned long long)info.arena_bytes, "total_bytes",
                       (unsigned long long)info.total_bytes, "allocations",
                       (unsigned long long)info.allocations);
}

/* Makes a call that takes only the context. A library that lacks the call does nothing. */
static PyObject *control(PyObject *capsule, tensorc_status (*call)(tensorc_context *)) {
  binding *self = PyCapsule_GetPointer(capsule, context_capsule);
  if (!self)
    return NULL;
  call(self->context);
  Py_RETURN_NONE;
}

static PyObject *cancel(PyObject *module, PyObject *capsule) {
  return control(capsule, tensorc_cancel);
}

static PyObject *resume(PyObject *module, PyObject *capsule) {
  return control(capsule, tensorc_resume);
}

static PyObject *trim(PyObject *module, PyObject *capsule) {
  return control(capsule, tensorc_context_trim);
}

/* ---- State ---- */

static PyArray_Descr *state_dtype(const binding *self, size_t index) {
  return dtype_at(self, count_inputs(self->model) + self->model->output_count + index);
}

static PyObject *reset_state(PyObject *module, PyObject *capsule) {
  return control(capsule, tensorc_state_reset);
}

static PyObject *get_state(PyObject *module, PyObject *capsule) {
  binding *self = PyCapsule_GetPointer(capsule, context_capsule);
  PyObject *values = self ? PyList_New((Py_ssize_t)self->model->state_count) : NULL;
  for (size_t i = 0; values && i < self->model->state_count; ++i) {
    tensorc_tensor value = {0};
    bool has_value = tensorc_state_get(self->context, i, &value) == TENSORC_OK;
    values = put_item(values, i,
                      has_value ? make_array(state_dtype(self, i), &value) : Py_NewRef(Py_None));
  }
  return values;
}

static PyObject *set_state(PyObject *module, PyObject *arguments) {
  PyObject *capsule = NULL, *array = NULL;
  Py_ssize_t index = 0;
  if (!PyArg_ParseTuple(arguments, "OnO", &capsule, &index, &array))
    return NULL;
  binding *self = PyCapsule_GetPointer(capsule, context_capsule);
  if (!self)
    return NULL;
  tensorc_tensor value = {0};
  if ((size_t)index >= self->model->state_count ||
      !view_array(array, state_dtype(self, (size_t)index), self->model->states[index], &value,
                  NULL))
    return PyErr_Format(PyExc_TypeError, "set_state() takes a state's index and a dense array");
  tensorc_status status = tensorc_state_set(self->context, (size_t)index, &value);
  if (status)
    return raise_status(status, tensorc_context_error(self->context));
  Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"load", load, METH_O, NULL},
                                {"describe", describe, METH_O, NULL},
                                {"create", create, METH_VARARGS, NULL},
                                {"run", (PyCFunction)(void (*)(void))run, METH_FASTCALL, NULL},
                                {"query", query, METH_O, NULL},
                                {"cancel", cancel, METH_O, NULL},
                                {"resume", resume, METH_O, NULL},
                                {"trim", trim, METH_O, NULL},
                                {"reset_state", reset_state, METH_O, NULL},
                                {"get_state", get_state, METH_O, NULL},
                                {"set_state", set_state, METH_VARARGS, NULL},
                                {NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tensorc._native", .m_size = -1,
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit__native(void) { /* NOLINT: Python fixes the name. */
  import_array();
  if (!prepare_interrupts())
    return NULL;
  PyObject *module = PyModule_Create(&definition);
  if (module && PyModule_AddStringConstant(module, "VERSION", TENSORC_VERSION) < 0)
    Py_CLEAR(module);
  return module;
}
