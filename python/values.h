/* Converts between Python's values and the C API's. */
#pragma once

#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL tensorc_array_api
#include <numpy/arrayobject.h>

#include "tensorc/tensorc.h"

#include <stdbool.h>

/* Puts `item` in a new list. A null item, after an error, drops the list. */
PyObject *put_item(PyObject *list, size_t index, PyObject *item);

/* Points a tensor at an array of numbers, if that is one that can be used as it stands. An array
 * that is not dense can be if there is room for its `strides`. */
bool view_array(PyObject *value, PyArray_Descr *dtype, const tensorc_port *port,
                tensorc_tensor *tensor, int64_t *strides);

/* The same for any value, in the form that `NodeArg.convert` gives it. What the view points at is
 * added to the list `held`. */
bool view_value(PyObject *value, PyArray_Descr *dtype, const tensorc_port *port,
                tensorc_tensor *tensor, PyObject *held);

/* An array of the tensor's shape, with a copy of its elements if it has any. */
PyObject *make_array(PyArray_Descr *dtype, const tensorc_tensor *tensor);

/* An array, a list, a dict or None. */
PyObject *make_value(PyArray_Descr *dtype, const tensorc_tensor *value);
