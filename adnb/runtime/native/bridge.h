/* The half of the runtime that speaks to Python and NumPy. All of it runs with the GIL held, if there is one. */
#ifndef ADNB_BRIDGE_H
#define ADNB_BRIDGE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL adnb_numpy_api
#ifndef IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "runtime.h"

/* Before Python 3.13 the GIL is always there. After it, too, these do nothing in a build that has one. */
#ifndef Py_BEGIN_CRITICAL_SECTION
#define Py_BEGIN_CRITICAL_SECTION(object) {
#define Py_END_CRITICAL_SECTION() }
#endif

enum { SCALAR = -1 };

/* A scalar or a buffer among a function's parameters or results. */
typedef struct {
    PyArray_Descr *dtype;
    int rank; /* Or SCALAR. */
    bool written;
} leaf;

/* An artefact's entry point, with the layout of its arguments and results: see `Entry` in _native.pyi. */
typedef struct {
    PyObject_HEAD
    PyObject *given; /* The constructor's arguments, from which all objects below are borrowed. */
    adnb_function *function;
    int recursive, capped, speculative;
    PyObject *reporter;
    leaf *leaves; /* The parameters', then the results'. */
    Py_ssize_t parameter_count, result_count, parameter_words, result_words;
} entry;

extern PyTypeObject entry_type, dispatcher_type, member_type;
extern PyObject *stretched_error;

static inline int words_of(const leaf *l) { return l->rank == SCALAR ? 1 : SHAPE + 2 * l->rank; }

/* leaves.c */
bool number_to_word(const leaf *, PyObject *number, adnb_word *word);
void array_to_words(PyArrayObject *, int rank, adnb_word *words);
void extent_of(PyArrayObject *, char **low, char **high);
PyObject *view_of(const leaf *, const adnb_word *words, bool writable);
PyObject *leaf_from_words(const leaf *, const adnb_word *words, PyObject *const *lent, Py_ssize_t lent_count);

/* guards.c */
bool guards_hold(PyObject *guards);

/* entry.c */
bool run_entry(entry *, PyObject *const *arguments, adnb_word *words, PyObject **results);

#endif
