/* Adds to the cffi module what cffi cannot express: types, and functions of Python objects. See _native.pyi. */
#define IMPORTS_NUMPY
#include "bridge.h"

static PyArrayObject *as_array(PyObject *object) {
    if (PyArray_Check(object)) return (PyArrayObject *)object;
    PyErr_SetString(PyExc_TypeError, "an array is wanted");
    return NULL;
}

static PyObject *extent(PyObject *Py_UNUSED(module), PyObject *object) {
    PyArrayObject *array = as_array(object);
    if (!array) return NULL;
    char *low, *high;
    extent_of(array, &low, &high);
    return Py_BuildValue("NN", PyLong_FromVoidPtr(low), PyLong_FromVoidPtr(high));
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *object) {
    PyArrayObject *array = as_array(object);
    if (!array) return NULL;
    adnb_word words[SHAPE + 2 * NPY_MAXDIMS];
    array_to_words(array, PyArray_NDIM(array), words);
    return PyBytes_FromStringAndSize((char *)words, (SHAPE + 2 * PyArray_NDIM(array)) * sizeof *words);
}

static PyObject *adopt(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *bytes;
    Py_ssize_t size;
    leaf l = {0};
    int shares;
    if (!PyArg_ParseTuple(arguments, "y#O!p", &bytes, &size, &PyArrayDescr_Type, &l.dtype, &shares)) return NULL;
    adnb_word words[SHAPE + 2 * MOST_RANK];
    l.rank = size / sizeof *words / 2 - 1;
    if (l.rank < 0 || l.rank > MOST_RANK) return PyErr_Format(PyExc_ValueError, "these are not a buffer's words");
    memcpy(words, bytes, words_of(&l) * sizeof *words);
    adnb_block *owner = words[OWNER].p;
    if (owner && shares) __atomic_add_fetch(&owner->references, 1, __ATOMIC_RELAXED);
    return leaf_from_words(&l, words, NULL, 0);
}

static PyObject *test_guards(PyObject *Py_UNUSED(module), PyObject *guards) { return PyBool_FromLong(guards_hold(guards)); }

static int refuse_buffer(PyObject *self, Py_buffer *view, int Py_UNUSED(flags)) {
    view->obj = NULL;
    PyErr_Format(PyExc_TypeError, "a bytes-like object is required, not '%s'", Py_TYPE(self)->tp_name);
    return -1;
}

/* This type is written in C because a Python class can define `__buffer__` only from 3.12 on. */
static PyTypeObject bufferless_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "adnb.runtime._native.Bufferless",
    .tp_basicsize = sizeof(PyObject),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = refuse_buffer},
};

static PyMethodDef functions[] = {
    {"extent", extent, METH_O, NULL},
    {"describe", describe, METH_O, NULL},
    {"guards_hold", test_guards, METH_O, NULL},
    {"adopt", adopt, METH_VARARGS, NULL},
    {0},
};

PyObject *stretched_error;

/* Called through cffi, and so without the GIL. Returns 0 on success. */
int adnb_complete_module(void) {
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *module = PyImport_ImportModule("adnb.runtime._native");
    bool failed = !module || PyArray_ImportNumPyAPI() < 0 || PyModule_AddFunctions(module, functions) < 0 ||
                  PyModule_AddType(module, &entry_type) < 0 || PyModule_AddType(module, &dispatcher_type) < 0 ||
                  PyModule_AddType(module, &bufferless_type) < 0 || PyModule_AddType(module, &member_type) < 0 ||
                  !(stretched_error = PyErr_NewException("adnb.runtime._native.Stretched", NULL, NULL)) ||
                  PyModule_AddObjectRef(module, "Stretched", stretched_error) < 0;
    if (failed) PyErr_Print();
    Py_XDECREF(module);
    PyGILState_Release(state);
    return failed;
}
