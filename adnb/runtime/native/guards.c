/* Tests whether the Python objects that some code was compiled from are still what they were: see guards.py. */
#include "bridge.h"

/* A guard is (kind, holder, key, expected). What is missing is expected as NotImplemented. */
enum { ITEM, ATTRIBUTE, CONTENTS, LAST, ARRAY, CALL };

static bool is_expected(PyObject *found, PyObject *expected) {
    if (!found) PyErr_Clear();
    bool same = (found ? found : Py_NotImplemented) == expected;
    Py_XDECREF(found);
    return same;
}

/* `expected` is the items of a list, or each key and value of a dict. */
static bool compare_contents(PyObject *holder, PyObject *expected) {
    Py_ssize_t count = PyTuple_GET_SIZE(expected), at = 0;
    if (PyList_Check(holder))
        return PyList_GET_SIZE(holder) == count &&
               (!count || !memcmp(PySequence_Fast_ITEMS(holder), PySequence_Fast_ITEMS(expected), count * sizeof holder));
    if (2 * PyDict_GET_SIZE(holder) != count) return false;
    PyObject *key, *value, **next = PySequence_Fast_ITEMS(expected);
    for (; PyDict_Next(holder, &at, &key, &value); next += 2)
        if (key != next[0] || value != next[1]) return false;
    return true;
}

static bool has_contents(PyObject *holder, PyObject *expected) {
    bool same;
    Py_BEGIN_CRITICAL_SECTION(holder);
    same = compare_contents(holder, expected);
    Py_END_CRITICAL_SECTION();
    return same;
}

/* Another thread may free what a dict lends, so only its address is used. */
static bool has_item(PyObject *holder, PyObject *key, PyObject *expected) {
    if (!PyDict_CheckExact(holder)) return is_expected(PyObject_GetItem(holder, key), expected);
    PyObject *found = PyDict_GetItem(holder, key);
    return (found ? found : Py_NotImplemented) == expected;
}

static PyObject *last_key(PyObject *mapping) {
    PyObject *keys = PyObject_CallOneArg((PyObject *)&PyReversed_Type, mapping);
    PyObject *key = keys ? PyIter_Next(keys) : NULL;
    Py_XDECREF(keys);
    return key;
}

static bool has_layout(PyArrayObject *array, PyObject *dtype, PyObject *shape) {
    if ((PyObject *)PyArray_DESCR(array) != dtype || PyArray_NDIM(array) != PyTuple_GET_SIZE(shape)) return false;
    for (int axis = 0; axis < PyArray_NDIM(array); axis++)
        if (PyArray_DIM(array, axis) != PyLong_AsSsize_t(PyTuple_GET_ITEM(shape, axis))) return false;
    return true;
}

static bool holds(PyObject *guard) {
    PyObject *holder = PyTuple_GET_ITEM(guard, 1), *key = PyTuple_GET_ITEM(guard, 2);
    PyObject *expected = PyTuple_GET_ITEM(guard, 3);
    switch (PyLong_AsLong(PyTuple_GET_ITEM(guard, 0))) {
    case ITEM: return has_item(holder, key, expected);
    case ATTRIBUTE: return is_expected(PyObject_GetAttr(holder, key), expected);
    case CONTENTS: return has_contents(holder, expected);
    case LAST: return is_expected(last_key(holder), expected);
    case ARRAY: return has_layout((PyArrayObject *)holder, key, expected);
    default: return is_expected(PyObject_CallNoArgs(holder), expected);
    }
}

/* The caller holds a reference to `guards`. */
bool guards_hold(PyObject *guards) {
    if (!guards || !PyTuple_Check(guards)) return true;
    bool all = true;
    for (Py_ssize_t k = 0; all && k < PyTuple_GET_SIZE(guards); k++) all = holds(PyTuple_GET_ITEM(guards, k));
    return all;
}
