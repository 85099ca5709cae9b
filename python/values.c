#define NO_IMPORT_ARRAY
#include "values.h"

#include <string.h>

PyObject *put_item(PyObject *list, size_t index, PyObject *item) {
  if (item && PyList_SetItem(list, (Py_ssize_t)index, item) == 0)
    return list;
  Py_DECREF(list);
  return NULL;
}

bool view_array(PyObject *value, PyArray_Descr *dtype, const tensorc_port *port,
                tensorc_tensor *tensor, int64_t *strides) {
  PyArrayObject *array = (PyArrayObject *)value;
  if (!value || !PyArray_Check(value) || !PyArray_ISBEHAVED_RO(array) ||
      !(strides || PyArray_IS_C_CONTIGUOUS(array)) ||
      !(PyArray_DESCR(array) == dtype || PyArray_EquivTypes(PyArray_DESCR(array), dtype)))
    return false;
  *tensor = (tensorc_tensor){PyArray_DATA(array), port->type, PyArray_NDIM(array), {0}, strides, 0};
  for (int axis = 0; axis < tensor->rank && axis < TENSORC_MAX_RANK; ++axis) {
    tensor->shape[axis] = PyArray_DIM(array, axis);
    if (strides)
      strides[axis] = PyArray_STRIDE(array, axis) / (npy_intp)tensorc_type_size(port->type);
  }
  return true;
}

/* Memory that lasts as long as `held`. */
static void *hold_bytes(PyObject *held, size_t bytes) {
  PyObject *block = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes);
  void *data = block && PyList_Append(held, block) == 0 ? PyByteArray_AsString(block) : NULL;
  Py_XDECREF(block);
  return data;
}

/* What is neither `str` nor `bytes` stands for its `str()`, as in ONNX Runtime. */
static bool view_string(PyObject *element, tensorc_string *string, PyObject *held) {
  PyObject *text = PyBytes_Check(element) ? Py_NewRef(element) : PyObject_Str(element);
  Py_ssize_t size = 0;
  string->data = NULL;
  if (text && PyList_Append(held, text) == 0) {
    if (PyBytes_Check(text))
      PyBytes_AsStringAndSize(text, (char **)&string->data, &size);
    else
      string->data = PyUnicode_AsUTF8AndSize(text, &size);
  }
  Py_XDECREF(text);
  string->size = (size_t)size;
  return string->data != NULL;
}

static bool view_tensor(PyObject *value, PyArray_Descr *dtype, tensorc_type type,
                        tensorc_tensor *tensor, PyObject *held) {
  if (!view_array(value, dtype, &(tensorc_port){.type = type}, tensor, NULL) ||
      PyList_Append(held, value) < 0)
    return false;
  if (type != TENSORC_STRING)
    return true;
  PyObject *const *elements = tensor->data;
  size_t count = (size_t)PyArray_SIZE((PyArrayObject *)value);
  tensorc_string *strings = hold_bytes(held, count * sizeof *strings);
  for (size_t i = 0; strings && i < count; ++i)
    if (!view_string(elements[i], &strings[i], held))
      return false;
  tensor->data = strings;
  return strings != NULL;
}

/* The type of a map's keys. */
static PyArray_Descr *find_key_dtype(tensorc_type type) {
  return PyArray_DescrFromType(type == TENSORC_STRING ? NPY_OBJECT : NPY_INT64);
}

bool view_value(PyObject *value, PyArray_Descr *dtype, const tensorc_port *port,
                tensorc_tensor *tensor, PyObject *held) {
  tensorc_form form = tensorc_port_form(port);
  *tensor = (tensorc_tensor){.type = TENSORC_NONE};
  if (!value || value == Py_None)
    return form.flags & TENSORC_FORM_OPTIONAL;
  if (!(form.flags & (TENSORC_FORM_SEQUENCE | TENSORC_FORM_MAP)))
    return view_tensor(value, dtype, port->type, tensor, held);
  bool is_map = form.flags & TENSORC_FORM_MAP;
  if (!PyTuple_CheckExact(value))
    return false;
  Py_ssize_t count = PyTuple_Size(value);
  tensorc_tensor *items = hold_bytes(held, (size_t)count * sizeof *items);
  *tensor = (tensorc_tensor){items, is_map ? TENSORC_MAP : TENSORC_SEQUENCE, 1, {count}, NULL, 0};
  PyArray_Descr *key_dtype = find_key_dtype(form.key_type);
  bool fits = items != NULL;
  for (Py_ssize_t i = 0; fits && i < count; ++i) {
    bool is_keys = is_map && i == 0;
    fits = view_tensor(PyTuple_GetItem(value, i), is_keys ? key_dtype : dtype,
                       is_keys ? form.key_type : port->type, &items[i], held);
  }
  Py_DECREF((PyObject *)key_dtype);
  return fits;
}

static PyObject *fill_strings(PyObject *array, const tensorc_string *strings) {
  PyObject **elements = PyArray_DATA((PyArrayObject *)array);
  for (npy_intp i = 0, count = PyArray_SIZE((PyArrayObject *)array); i < count; ++i) {
    Py_XDECREF(elements[i]);
    elements[i] = PyUnicode_DecodeUTF8(strings[i].data, (Py_ssize_t)strings[i].size, "replace");
    if (!elements[i]) {
      Py_DECREF(array);
      return NULL;
    }
  }
  return array;
}

PyObject *make_array(PyArray_Descr *dtype, const tensorc_tensor *tensor) {
  Py_INCREF((PyObject *)dtype);
  PyObject *array = PyArray_NewFromDescr(&PyArray_Type, dtype, tensor->rank,
                                         (const npy_intp *)tensor->shape, NULL, NULL, 0, NULL);
  if (!array || !tensor->data)
    return array;
  if (tensor->type == TENSORC_STRING)
    return fill_strings(array, tensor->data);
  memcpy(PyArray_DATA((PyArrayObject *)array), tensor->data, tensorc_tensor_bytes(tensor));
  return array;
}

/* A list of Python's own numbers or strings. */
static PyObject *make_list(PyArray_Descr *dtype, const tensorc_tensor *vector) {
  if (vector->type == TENSORC_F32) {
    PyObject *list = PyList_New((Py_ssize_t)vector->shape[0]);
    for (size_t i = 0; list && i < (size_t)vector->shape[0]; ++i)
      list = put_item(list, i, PyFloat_FromDouble(((const float *)vector->data)[i]));
    return list;
  }
  PyObject *array = make_array(dtype, vector);
  PyObject *list = array ? PyArray_ToList((PyArrayObject *)array) : NULL;
  Py_XDECREF(array);
  return list;
}

static PyObject *make_keys(const tensorc_tensor *map) {
  const tensorc_tensor *keys = map->data;
  PyArray_Descr *dtype = find_key_dtype(keys->type);
  PyObject *list = make_list(dtype, keys);
  Py_DECREF((PyObject *)dtype);
  return list;
}

static PyObject *make_dict(PyArray_Descr *dtype, const tensorc_tensor *map, PyObject *keys) {
  PyObject *values = keys ? make_list(dtype, (const tensorc_tensor *)map->data + 1) : NULL;
  PyObject *dict = values ? PyDict_New() : NULL;
  for (Py_ssize_t i = 0; dict && i < PyList_Size(keys); ++i)
    if (PyDict_SetItem(dict, PyList_GetItem(keys, i), PyList_GetItem(values, i)) < 0)
      Py_CLEAR(dict);
  Py_XDECREF(values);
  return dict;
}

PyObject *make_value(PyArray_Descr *dtype, const tensorc_tensor *value) {
  if (value->type == TENSORC_NONE)
    Py_RETURN_NONE;
  if (value->type != TENSORC_SEQUENCE && value->type != TENSORC_MAP)
    return make_array(dtype, value);
  bool is_sequence = value->type == TENSORC_SEQUENCE;
  const tensorc_tensor *items = is_sequence ? value->data : value;
  size_t count = is_sequence ? (size_t)value->shape[0] : 1;
  /* The maps of a sequence have the same keys. */
  bool has_maps = count > 0 && items->type == TENSORC_MAP;
  PyObject *keys = has_maps ? make_keys(items) : NULL;
  PyObject *made = is_sequence ? PyList_New((Py_ssize_t)count) : make_dict(dtype, value, keys);
  for (size_t i = 0; is_sequence && made && i < count; ++i)
    made = put_item(made, i,
                    has_maps ? make_dict(dtype, &items[i], keys) : make_array(dtype, &items[i]));
  Py_XDECREF(keys);
  return made;
}
