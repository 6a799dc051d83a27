/* `Entry`: calls an artefact with leaves that are ready for it, and turns its output and failures over to Python. */
#include "bridge.h"

/* The GIL guards the unused calls, or else this lock. Its holder stays attached to the interpreter, and `os.fork` waits
   for all threads to detach, so a child never finds it locked. */
#ifdef Py_GIL_DISABLED
#include <pthread.h>
static pthread_mutex_t calls_lock = PTHREAD_MUTEX_INITIALIZER;
#define WITH_CALLS_LOCKED(statement) (pthread_mutex_lock(&calls_lock), statement, pthread_mutex_unlock(&calls_lock))
#else
#define WITH_CALLS_LOCKED(statement) statement
#endif

static PyObject *values_as_bytes(const adnb_word *values, Py_ssize_t count) {
    return PyBytes_FromStringAndSize((const char *)values, count * sizeof *values);
}

static bool write_log(call *c, PyObject *reporter) {
    size_t bytes = c->log_bytes;
    if (!bytes) return true;
    c->log_bytes = 0;
    PyObject *messages = PyList_New(0);
    for (size_t at = 0; messages && at < bytes;) {
        const message *m = (const message *)(c->log + at);
        PyObject *pair = Py_BuildValue("yN", m->site, values_as_bytes(m->values, m->count));
        if (!pair || PyList_Append(messages, pair) < 0) Py_CLEAR(messages);
        Py_XDECREF(pair);
        at += sizeof *m + m->count * sizeof *m->values;
    }
    PyObject *result = messages ? PyObject_CallMethod(reporter, "write", "N", messages) : NULL;
    Py_XDECREF(result);
    return result != NULL;
}

typedef struct {
    PyThreadState *thread;
    PyObject *reporter;
    /* A dict in which Python's functions keep things until the call ends. The first of them to be called makes it. */
    PyObject *state;
} host;

static bool run_python_call(const python_call *p, host *h) {
    if (!h->state && !(h->state = PyDict_New())) return false;
    PyObject *operands = PyList_New(0);
    const adnb_word *words = p->operands;
    for (const char *letters = p->leaves; operands && *letters; letters += 2) {
        leaf l = {.dtype = PyArray_DescrFromType(letters[0]), .rank = letters[1] - '0'};
        PyObject *operand = l.rank == SCALAR ? leaf_from_words(&l, words, NULL, 0) : view_of(&l, words, true);
        if (!operand || PyList_Append(operands, operand) < 0) Py_CLEAR(operands);
        Py_XDECREF(operand);
        Py_DECREF(l.dtype);
        words += words_of(&l);
    }
    PyObject *result = operands ? PyObject_CallMethod(h->reporter, "call_python", "yOO", p->site, operands, h->state) : NULL;
    /* A traceback may keep the list, but the views in it must not outlive their memory. */
    if (operands) PyList_SetSlice(operands, 0, PY_SSIZE_T_MAX, NULL);
    Py_XDECREF(operands);
    Py_XDECREF(result);
    return result != NULL;
}

/* Python's own handler only notes a signal. This runs what the user set for it, which for Ctrl-C raises. */
static bool consult_python(call *c) {
    host *h = c->host;
    PyEval_RestoreThread(h->thread);
    bool go_on = write_log(c, h->reporter) && (!c->waiting || run_python_call(c->waiting, h)) &&
                 PyErr_CheckSignals() == 0;
    h->thread = PyEval_SaveThread();
    return go_on;
}

static void raise_failure(const failure *f, PyObject *reporter) {
    const char *method = f->outcome == OUT_OF_MEMORY ? "memory_error" : "error";
    PyObject *error = PyObject_CallMethod(reporter, method, "yN", f->site, values_as_bytes(f->values, f->count));
    if (!error) return;
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_DECREF(error);
}

/* Puts the loma frames of a site in front of the traceback of the exception that is set. */
static void add_frames(const char *site, PyObject *reporter) {
    PyObject *type, *error, *trace;
    PyErr_Fetch(&type, &error, &trace);
    PyObject *longer = PyObject_CallMethod(reporter, "traceback", "yO", site, trace ? trace : Py_None);
    if (longer && PyTraceBack_Check(longer)) Py_XSETREF(trace, Py_NewRef(longer));
    Py_XDECREF(longer);
    PyErr_Restore(type, error, trace);
}

/* A failure has the frames of its own site already. What Python raised, as for Ctrl-C, has none. */
static void complete_traceback(const adnb_thread *t, outcome result, PyObject *reporter) {
    if (result == INTERRUPTED && t->place) add_frames(t->place, reporter);
    for (adnb_int k = Py_MIN(t->depth, ADNB_SCOPES); k > 0; k--) add_frames(t->scopes[k - 1].site, reporter);
}

typedef int64_t mask __attribute__((vector_size(16)));

#define HAS_NAN(type, data, count, stride) ({ \
    typedef type lanes __attribute__((vector_size(16), aligned(1))); \
    const type *x = data; \
    const adnb_int width = sizeof(lanes) / sizeof(type); \
    mask found = {0}; \
    adnb_int k = 0; \
    for (; stride == 1 && k + width <= count; k += width) found |= (mask)(*(lanes *)(x + k) != *(lanes *)(x + k)); \
    for (; k < count; k++) found[0] |= x[k * stride] != x[k * stride]; \
    found[0] || found[1]; })

static bool cells_have_nan(const char *data, size_t bytes, int rank, const adnb_word *shape, const adnb_word *strides) {
    if (rank <= 1) {
        adnb_int count = rank ? shape->i : 1, stride = rank ? strides->i : 1;
        return bytes == 8 ? HAS_NAN(double, (void *)data, count, stride) : HAS_NAN(float, (void *)data, count, stride);
    }
    if (rank == 2 && strides[1].i == 1 && strides[0].i == shape[1].i)
        return cells_have_nan(data, bytes, 1, &(adnb_word){.i = shape[0].i * shape[1].i}, strides + 1);
    for (adnb_int k = 0; k < shape->i; k++)
        if (cells_have_nan(data + k * strides->i * (adnb_int)bytes, bytes, rank - 1, shape + 1, strides + 1)) return true;
    return false;
}

static bool results_have_nan(entry *e, const adnb_word *words) {
    const leaf *l = e->leaves + e->parameter_count;
    for (Py_ssize_t k = 0; k < e->result_count; words += words_of(l), l++, k++) {
        if (l->dtype->kind != 'f') continue;
        const adnb_word *shape = words + SHAPE;
        size_t bytes = PyDataType_ELSIZE(l->dtype);
        if (l->rank == SCALAR ? words->f != words->f : cells_have_nan(words[DATA].p, bytes, l->rank, shape, shape + l->rank))
            return true;
    }
    return false;
}

/* Converts each result to a Python object. If one conversion fails, it frees them all. */
static bool collect_results(entry *e, PyObject *const *arguments, const adnb_word *words, PyObject **results,
                            bool wanted) {
    const leaf *l = e->leaves + e->parameter_count;
    for (Py_ssize_t k = 0; k < e->result_count; words += words_of(l), l++, k++) {
        results[k] = NULL;
        if (wanted)
            wanted = (results[k] = leaf_from_words(l, words, arguments, e->parameter_count)) != NULL;
        else if (l->rank != SCALAR && words[OWNER].p)
            release(NULL, words[OWNER].p);
    }
    for (Py_ssize_t k = 0; !wanted && k < e->result_count; k++) Py_CLEAR(results[k]);
    return wanted;
}

/* `words` holds the `arguments`, and has room for the results. False means that an exception is set. */
bool run_entry(entry *e, PyObject *const *arguments, adnb_word *words, PyObject **results) {
    call *c;
    WITH_CALLS_LOCKED(c = take_call());
    if (!c) return PyErr_NoMemory();
    host h = {.reporter = e->reporter};
    c->host = &h;
    c->consult = consult_python;
    h.thread = PyEval_SaveThread();
    outcome result = run_call(c, e->function, words, e->recursive, e->capped);
    bool spoilt = result == SUCCEEDED && e->speculative && results_have_nan(e, words + e->parameter_words);
    PyEval_RestoreThread(h.thread);
    Py_XDECREF(h.state);

    if (spoilt) PyErr_SetNone(PyExc_FloatingPointError);
    bool well = !spoilt && result != INTERRUPTED && write_log(c, e->reporter);
    if (well && result != SUCCEEDED) raise_failure(&c->caller.failure, e->reporter);
    if (result != SUCCEEDED) complete_traceback(&c->caller.public, result, e->reporter);
    WITH_CALLS_LOCKED(return_call(c));
    return result == SUCCEEDED && collect_results(e, arguments, words + e->parameter_words, results, well);
}

static bool arguments_to_words(entry *e, PyObject *const *arguments, adnb_word *words) {
    for (Py_ssize_t k = 0; k < e->parameter_count; words += words_of(&e->leaves[k++])) {
        const leaf *l = &e->leaves[k];
        PyArrayObject *array = PyArray_Check(arguments[k]) ? (PyArrayObject *)arguments[k] : NULL;
        if (l->rank == SCALAR && number_to_word(l, arguments[k], words)) continue;
        if (!array || PyArray_NDIM(array) != l->rank || !PyArray_EquivTypes(PyArray_DESCR(array), l->dtype)) {
            PyErr_Format(PyExc_SystemError, "leaf %zd of the arguments does not suit its parameter", k);
            return false;
        }
        array_to_words(array, l->rank, words);
    }
    return true;
}

static PyObject *entry_run(entry *e, PyObject *const *arguments, Py_ssize_t count) {
    if (count != e->parameter_count) return PyErr_Format(PyExc_SystemError, "the number of leaves is wrong");
    adnb_word *words = PyMem_New(adnb_word, e->parameter_words + e->result_words);
    PyObject *results = words ? PyTuple_New(e->result_count) : PyErr_NoMemory();
    bool ready = results && arguments_to_words(e, arguments, words);
    if (!ready || !run_entry(e, arguments, words, PySequence_Fast_ITEMS(results))) Py_CLEAR(results);
    PyMem_Free(words);
    return results;
}

/* Returns the number of words that the leaves take, or -1. */
static Py_ssize_t read_leaves(PyObject *descriptions, leaf *l) {
    Py_ssize_t words = 0;
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(descriptions); k++, l++) {
        int written;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(descriptions, k), "O!ip", &PyArrayDescr_Type, &l->dtype, &l->rank,
                              &written))
            return -1;
        if (l->rank > MOST_RANK) {
            PyErr_Format(PyExc_ValueError, "NumPy's arrays have at most %d axes", MOST_RANK);
            return -1;
        }
        l->written = written;
        words += words_of(l);
    }
    return words;
}

static PyObject *entry_new(PyTypeObject *type, PyObject *given, PyObject *Py_UNUSED(keywords)) {
    entry *e = (entry *)type->tp_alloc(type, 0);
    if (!e) return NULL;
    e->given = Py_NewRef(given);
    PyObject *library, *parameters, *results;
    unsigned long long address;
    if (!PyArg_ParseTuple(given, "OKpppOO!O!", &library, &address, &e->recursive, &e->capped, &e->speculative,
                          &e->reporter, &PyTuple_Type, &parameters, &PyTuple_Type, &results))
        goto failed;
    e->function = (adnb_function *)(uintptr_t)address;
    e->parameter_count = PyTuple_GET_SIZE(parameters);
    e->result_count = PyTuple_GET_SIZE(results);
    if (!(e->leaves = PyMem_New(leaf, e->parameter_count + e->result_count))) {
        PyErr_NoMemory();
        goto failed;
    }
    if ((e->parameter_words = read_leaves(parameters, e->leaves)) >= 0 &&
        (e->result_words = read_leaves(results, e->leaves + e->parameter_count)) >= 0)
        return (PyObject *)e;
failed:
    Py_DECREF(e);
    return NULL;
}

/* There is no `tp_clear`: an entry is immutable, like a tuple, so the collector can break any cycle elsewhere. */
static int entry_traverse(entry *e, visitproc visit, void *arg) {
    Py_VISIT(e->given);
    return 0;
}

static void entry_dealloc(entry *e) {
    PyObject_GC_UnTrack(e);
    Py_XDECREF(e->given);
    PyMem_Free(e->leaves);
    Py_TYPE(e)->tp_free(e);
}

static PyMethodDef entry_methods[] = {{"run", (PyCFunction)(void (*)(void))entry_run, METH_FASTCALL, NULL}, {0}};

PyTypeObject entry_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "adnb.runtime._native.Entry",
    .tp_basicsize = sizeof(entry),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = entry_new,
    .tp_dealloc = (destructor)entry_dealloc,
    .tp_traverse = (traverseproc)entry_traverse,
    .tp_methods = entry_methods,
};
