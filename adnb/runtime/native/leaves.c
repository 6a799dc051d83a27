/* Python numbers and NumPy arrays to and from the words of abi.h. */
#include "bridge.h"

#include <numpy/arrayscalars.h>

static bool is_integer(PyObject *number) { return PyLong_Check(number) || PyArray_IsScalar(number, Integer); }

/* Returns false, with no exception set, unless `number` is a plain number that fits the leaf's type. */
bool number_to_word(const leaf *l, PyObject *number, adnb_word *word) {
    bool fits = false;
    if (l->dtype->kind == 'b') {
        word->i = number == Py_True;
        return PyBool_Check(number);
    }
    if (l->dtype->kind == 'f') {
        if (!PyFloat_Check(number) && !is_integer(number) && !PyArray_IsScalar(number, Floating)) return false;
        word->f = PyFloat_AsDouble(number);
        fits = word->f != -1 || !PyErr_Occurred();
    } else if (is_integer(number)) {
        word->i = PyLong_AsLongLong(number);
        fits = word->i != -1 || !PyErr_Occurred();
        if (PyDataType_ELSIZE(l->dtype) == sizeof(int32_t)) fits &= word->i == (int32_t)word->i;
    }
    if (!fits) PyErr_Clear();
    return fits;
}

/* `rank` is the array's own, or 0 for its first cell. */
void array_to_words(PyArrayObject *array, int rank, adnb_word *words) {
    bool contiguous = PyArray_IS_C_CONTIGUOUS(array);
    words[DATA].p = PyArray_DATA(array);
    words[OWNER].p = NULL;
    /* NumPy lets the stride of an axis of length 1 be anything, so those of a contiguous array are worked out. */
    adnb_int stride = 1;
    for (int axis = rank - 1; axis >= 0; stride *= PyArray_DIM(array, axis--)) {
        words[SHAPE + axis].i = PyArray_DIM(array, axis);
        words[SHAPE + rank + axis].i = contiguous ? stride : PyArray_STRIDE(array, axis) / PyArray_ITEMSIZE(array);
    }
}

/* The addresses [low, high) between which an array's cells lie. */
void extent_of(PyArrayObject *array, char **low, char **high) {
    npy_intp below = 0, above = PyArray_ITEMSIZE(array);
    for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
        if (PyArray_DIM(array, axis) == 0) {
            below = above = 0;
            break;
        }
        npy_intp reach = (PyArray_DIM(array, axis) - 1) * PyArray_STRIDE(array, axis);
        *(reach < 0 ? &below : &above) += reach;
    }
    *low = PyArray_BYTES(array) + below;
    *high = PyArray_BYTES(array) + above;
}

static void release_capsule(PyObject *capsule) { release(NULL, PyCapsule_GetPointer(capsule, NULL)); }

/* Takes over one reference to the block, even if it fails. */
static PyObject *hold_block(adnb_block *owner) {
    PyObject *capsule = PyCapsule_New(owner, NULL, release_capsule);
    if (!capsule) release(NULL, owner);
    return capsule;
}

/* It keeps no memory alive. */
PyObject *view_of(const leaf *l, const adnb_word *words, bool writable) {
    npy_intp shape[MOST_RANK], strides[MOST_RANK];
    for (int axis = 0; axis < l->rank; axis++) {
        shape[axis] = words[SHAPE + axis].i;
        strides[axis] = words[SHAPE + l->rank + axis].i * PyDataType_ELSIZE(l->dtype);
    }
    /* An empty buffer's data is NULL. Given NULL, NumPy allocates, and takes any nonzero flags to mean Fortran order. */
    void *data = words[DATA].p;
    return PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(l->dtype), l->rank, shape,
                                data ? strides : NULL, data, data && writable ? NPY_ARRAY_WRITEABLE : 0, NULL);
}

static PyObject *lender_of(const char *data, PyObject *const *lent, Py_ssize_t lent_count) {
    for (Py_ssize_t k = 0; k < lent_count; k++) {
        if (!PyArray_Check(lent[k])) continue;
        char *low, *high;
        extent_of((PyArrayObject *)lent[k], &low, &high);
        if (low <= data && data < high) return lent[k];
    }
    return NULL;
}

/* An array keeps its memory alive through its base: the block, or the argument that it is a view of.
   Anything else, such as a constant table, goes away with its artefact and is copied. */
static PyObject *array_from_words(const leaf *l, const adnb_word *words, PyObject *const *lent, Py_ssize_t lent_count) {
    adnb_block *owner = words[OWNER].p;
    PyObject *base = owner ? hold_block(owner) : Py_XNewRef(lender_of(words[DATA].p, lent, lent_count));
    if (owner && !base) return NULL;
    PyObject *view = view_of(l, words, !base || !PyArray_Check(base) || PyArray_ISWRITEABLE((PyArrayObject *)base));
    if (!view)
        Py_XDECREF(base);
    else if (!base)
        Py_SETREF(view, PyArray_NewCopy((PyArrayObject *)view, NPY_CORDER));
    else if (PyArray_SetBaseObject((PyArrayObject *)view, base) < 0)
        Py_CLEAR(view);
    return view;
}

/* Takes over the reference that a buffer's words hold. `lent` are the arguments of the call that gave them. */
PyObject *leaf_from_words(const leaf *l, const adnb_word *words, PyObject *const *lent, Py_ssize_t lent_count) {
    if (l->rank != SCALAR) return array_from_words(l, words, lent, lent_count);
    if (l->dtype->kind == 'f') return PyFloat_FromDouble(words->f);
    return l->dtype->kind == 'b' ? PyBool_FromLong(words->i != 0) : PyLong_FromLongLong(words->i);
}
