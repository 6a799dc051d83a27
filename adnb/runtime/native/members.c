/* A member of a struct class: see `Member` in _native.pyi. It is in C so that the fast path runs no Python. */
#include "bridge.h"

/* Of a long array, only the start is watched, so that reading the member takes constant time. */
enum { MOST_WATCHED = 256, NO_NUMBER = 0xff };

typedef struct {
    PyObject_HEAD
    PyObject *given; /* The constructor's arguments, from which all objects below are borrowed. */
    PyTypeObject *structure;
    PyObject *name;
    leaf leaf;
    Py_ssize_t offset, size;
    bool is_number;
} member;

typedef union {
    bool b;
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
    char bytes[MOST_WATCHED];
} image;

/* What the member's memory holds while its object is `value`. Bytes that are all set read as NaN. */
static void encode(const member *m, PyObject *value, image *out) {
    adnb_word word;
    char kind = m->leaf.dtype->kind;
    if (!m->is_number || !number_to_word(&m->leaf, value, &word)) memset(out->bytes, NO_NUMBER, m->size);
    else if (kind == 'b') out->b = word.i;
    else if (kind == 'f' && m->size == sizeof(float)) out->f32 = word.f;
    else if (kind == 'f') out->f64 = word.f;
    else if (m->size == sizeof(int32_t)) out->i32 = word.i;
    else out->i64 = word.i;
}

static PyObject *decode(const member *m, char *memory) {
    PyObject *scalar = PyArray_Scalar(memory, m->leaf.dtype, NULL);
    PyObject *number = scalar ? PyObject_CallMethod(scalar, "item", NULL) : NULL;
    Py_XDECREF(scalar);
    return number;
}

/* It asks ctypes' own class for the buffer, since `Bufferless` hides it. */
static char *memory_of(const member *m, PyObject *instance) {
    Py_buffer view;
    if (PyObject_TypeCheck(instance, m->structure)) {
        if (m->structure->tp_as_buffer->bf_getbuffer(instance, &view, PyBUF_FULL) < 0) return NULL;
        char *memory = view.buf;
        bool fits = m->offset + m->size <= view.len;
        PyBuffer_Release(&view);
        if (fits) return memory + m->offset;
    }
    PyErr_Format(PyExc_TypeError, "a '%s' has no memory for `%U`", Py_TYPE(instance)->tp_name, m->name);
    return NULL;
}

static PyObject *member_get(member *m, PyObject *instance, PyObject *Py_UNUSED(class)) {
    if (!instance) return Py_NewRef(m);
    char *memory = memory_of(m, instance);
    PyObject *attributes = memory ? PyObject_GenericGetDict(instance, NULL) : NULL;
    if (!attributes) return NULL;
    PyObject *value = PyObject_GetItem(attributes, m->name);
    Py_DECREF(attributes);
    if (value) {
        image expected;
        encode(m, value, &expected);
        if (!memcmp(memory, expected.bytes, m->size)) return value;
        Py_DECREF(value);
    } else {
        PyErr_Clear();
    }
    if (m->is_number) return decode(m, memory);
    return PyErr_Format(PyExc_TypeError, "`%s.%U` is a struct or an array, which cannot be set through memory; assign to it",
                        Py_TYPE(instance)->tp_name, m->name);
}

static int member_set(member *m, PyObject *instance, PyObject *value) {
    if (!value) {
        PyErr_Format(PyExc_AttributeError, "the member `%U` cannot be deleted", m->name);
        return -1;
    }
    char *memory = memory_of(m, instance);
    PyObject *attributes = memory ? PyObject_GenericGetDict(instance, NULL) : NULL;
    if (!attributes) return -1;
    image encoded;
    encode(m, value, &encoded);
    memcpy(memory, encoded.bytes, m->size);
    int status = PyDict_SetItem(attributes, m->name, value);
    Py_DECREF(attributes);
    return status;
}

static PyObject *member_new(PyTypeObject *class, PyObject *given, PyObject *Py_UNUSED(keywords)) {
    member *m = (member *)class->tp_alloc(class, 0);
    if (!m) return NULL;
    m->given = Py_NewRef(given);
    if (!PyArg_ParseTuple(given, "O!UO!n", &PyType_Type, &m->structure, &m->name, &PyArrayDescr_Type, &m->leaf.dtype, &m->offset)) {
        Py_DECREF(m);
        return NULL;
    }
    m->leaf.rank = SCALAR;
    m->size = Py_MIN(PyDataType_ELSIZE(m->leaf.dtype), MOST_WATCHED);
    m->is_number = strchr("fib", m->leaf.dtype->kind);
    return (PyObject *)m;
}

static void member_dealloc(member *m) {
    Py_XDECREF(m->given);
    Py_TYPE(m)->tp_free(m);
}

PyTypeObject member_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "adnb.runtime._native.Member",
    .tp_basicsize = sizeof(member),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = member_new,
    .tp_dealloc = (destructor)member_dealloc,
    .tp_descr_get = (descrgetfunc)member_get,
    .tp_descr_set = (descrsetfunc)member_set,
};
