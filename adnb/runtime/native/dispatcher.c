/* `Dispatcher`, the base of every compiled function. A call whose arguments need no conversion never leaves C.
   On any doubt it goes to `_call_in_full` instead, so no rule about arguments and no message lives here. */
#include "bridge.h"

enum { MOST_LEAVES = 64, MOST_WORDS = 384 };

/* The items of a `Shortcut` and of a `Form`: see shortcuts.py. */
enum { ENTRY, PARAMETER_FORMS, DEFAULTS, RESULT_FORM, BOUNDS, VARIANT, SHORTCUT_ITEMS };
enum { KIND, KEYS, PARTS, IS_FOREIGN };

typedef struct {
    PyObject *shortcut, *shortcuts, *guards;
    size_t epoch; /* Counts the times that the shortcuts were dropped. */
} state;

/* Any thread may change the state, so it is read and written only in a critical section. */
typedef struct {
    PyObject_HEAD
    state state;
} dispatcher;

/* The leaves collected so far. This holds references, since another thread may rebind a struct's member during the call. */
typedef struct {
    const leaf *leaves;
    Py_ssize_t count;
    adnb_word *next_word;
    const int64_t *next_bounds;
    PyObject *objects[MOST_LEAVES];
    /* Fields of one structured array get the same number here, because their extents overlap but their cells do not. */
    Py_ssize_t origins[MOST_LEAVES];
} gathering;

enum { NOT_A_FIELD = -1 };

static bool is_contiguous(PyObject *value) {
    return PyArray_CheckExact(value) && PyArray_ISCARRAY_RO((PyArrayObject *)value);
}

static bool suits(const leaf *l, PyArrayObject *array, const int64_t *bounds) {
    if (PyArray_TYPE(array) != l->dtype->type_num || (l->written && !PyArray_ISWRITEABLE(array))) return false;
    if (l->rank == 0) return PyArray_SIZE(array) == 1;
    if (PyArray_NDIM(array) != l->rank) return false;
    for (int axis = 0; axis < l->rank; axis++, bounds += 2)
        if (PyArray_DIM(array, axis) < bounds[0] || PyArray_DIM(array, axis) > bounds[1]) return false;
    return true;
}

static bool gather_leaf(gathering *g, PyObject *value, Py_ssize_t origin) {
    const leaf *l = &g->leaves[g->count];
    if (l->rank == SCALAR) {
        if (!number_to_word(l, value, g->next_word)) return false;
    } else {
        if (origin == NOT_A_FIELD && !is_contiguous(value)) return false;
        if (!suits(l, (PyArrayObject *)value, g->next_bounds)) return false;
        g->next_bounds += 2 * l->rank;
        array_to_words((PyArrayObject *)value, l->rank, g->next_word);
    }
    g->next_word += words_of(l);
    g->origins[g->count] = origin == NOT_A_FIELD ? g->count : origin;
    g->objects[g->count++] = Py_NewRef(value);
    return true;
}

static bool has_items(PyObject *value) {
    return PyTuple_CheckExact(value) || PyList_CheckExact(value) || PyDict_CheckExact(value);
}

static bool has_kind(PyObject *value, PyObject *kind, Py_ssize_t parts) {
    if (PyArray_DescrCheck(kind))
        return is_contiguous(value) && PyArray_EquivTypes(PyArray_DESCR((PyArrayObject *)value), (PyArray_Descr *)kind);
    return (PyObject *)Py_TYPE(value) == kind && (!has_items(value) || PyObject_Length(value) == parts);
}

static bool is_constant(PyObject *value, PyObject *constant) {
    bool compares = Py_TYPE(value) == Py_TYPE(constant) && (PyLong_CheckExact(value) || PyUnicode_CheckExact(value));
    return value == constant || (compares && PyObject_RichCompareBool(value, constant, Py_EQ) == 1);
}

/* The order of a dict's keys is part of its type. */
static bool has_keys(PyObject *dict, PyObject *keys) {
    PyObject *key;
    bool same;
    Py_BEGIN_CRITICAL_SECTION(dict);
    same = PyDict_GET_SIZE(dict) == PyTuple_GET_SIZE(keys);
    for (Py_ssize_t at = 0, k = 0; same && PyDict_Next(dict, &at, &key, NULL); k++)
        same = is_constant(key, PyTuple_GET_ITEM(keys, k));
    Py_END_CRITICAL_SECTION();
    return same;
}

/* So is an attribute that an instance has gained, since it hides that of its class. */
static bool has_other_attributes(PyObject *value, Py_ssize_t count) {
    PyObject *attributes = Py_TYPE(value)->tp_dictoffset ? PyObject_GenericGetDict(value, NULL) : NULL;
    if (!attributes) PyErr_Clear();
    bool others = attributes && PyDict_GET_SIZE(attributes) && (PyTuple_Check(value) || PyDict_GET_SIZE(attributes) != count);
    Py_XDECREF(attributes);
    return others;
}

static bool gather(gathering *g, PyObject *form, PyObject *value, Py_ssize_t origin) {
    if (form == Py_None) return gather_leaf(g, value, origin);
    PyObject *kind = PyTuple_GET_ITEM(form, KIND), *keys = PyTuple_GET_ITEM(form, KEYS);
    if (kind == Py_None) return is_constant(value, PyTuple_GET_ITEM(keys, 0));
    if (origin == NOT_A_FIELD && !has_kind(value, kind, PyTuple_GET_SIZE(keys))) return false;
    if (PyTuple_GET_SIZE(keys) < PyTuple_GET_SIZE(PyTuple_GET_ITEM(form, PARTS))) return gather_leaf(g, value, origin);
    if (PyDict_CheckExact(value) && !has_keys(value, keys)) return false;
    if (PyTuple_GET_ITEM(form, IS_FOREIGN) != Py_True && has_other_attributes(value, PyTuple_GET_SIZE(keys))) return false;
    if (origin == NOT_A_FIELD && PyArray_DescrCheck(kind)) origin = g->count;
    bool by_item = origin == NOT_A_FIELD ? has_items(value) : !PyArray_ISCOMPLEX((PyArrayObject *)value), well = true;
    for (Py_ssize_t k = 0; well && k < PyTuple_GET_SIZE(keys); k++) {
        PyObject *part = (by_item ? PyObject_GetItem : PyObject_GetAttr)(value, PyTuple_GET_ITEM(keys, k));
        if (!part) PyErr_Clear();
        well = part && gather(g, PyTuple_GET_ITEM(PyTuple_GET_ITEM(form, PARTS), k), part, origin);
        Py_XDECREF(part);
    }
    return well;
}

static bool gather_arguments(gathering *g, PyObject *forms, PyObject *defaults, PyObject *arguments) {
    Py_ssize_t wanted = PyTuple_GET_SIZE(forms), given = PyTuple_GET_SIZE(arguments);
    Py_ssize_t required = wanted - PyTuple_GET_SIZE(defaults);
    if (given < required || given > wanted) return false;
    for (Py_ssize_t k = 0; k < wanted; k++) {
        PyObject *value = k < given ? PyTuple_GET_ITEM(arguments, k) : PyTuple_GET_ITEM(defaults, k - required);
        if (!gather(g, PyTuple_GET_ITEM(forms, k), value, NOT_A_FIELD)) return false;
    }
    return true;
}

static bool overlap(PyObject *first, PyObject *second) {
    char *low[2], *high[2];
    extent_of((PyArrayObject *)first, &low[0], &high[0]);
    extent_of((PyArrayObject *)second, &low[1], &high[1]);
    return low[0] < high[1] && low[1] < high[0];
}

static bool is_aliased(const gathering *g) {
    for (Py_ssize_t k = 0; k < g->count; k++)
        for (Py_ssize_t other = 0; g->leaves[k].written && other < g->count; other++)
            if (g->origins[other] != g->origins[k] && g->leaves[other].rank != SCALAR &&
                overlap(g->objects[k], g->objects[other]))
                return true;
    return false;
}

static PyObject *new_instance(PyTypeObject *class, PyObject *names, PyObject *parts) {
    /* It is ctypes' `tp_new` that gives the instance its memory. It ignores its arguments. */
    PyObject *instance = class->tp_new(class, parts, NULL);
    for (Py_ssize_t k = 0; instance && k < PyTuple_GET_SIZE(names); k++)
        if (PyObject_SetAttr(instance, PyTuple_GET_ITEM(names, k), PyTuple_GET_ITEM(parts, k)) < 0) Py_CLEAR(instance);
    return instance;
}

/* Builds a result from the leaves at `*next`, which it borrows. */
static PyObject *assemble(PyObject *form, PyObject ***next) {
    if (form == Py_None) return Py_NewRef(*(*next)++);
    PyObject *kind = PyTuple_GET_ITEM(form, KIND), *forms = PyTuple_GET_ITEM(form, PARTS);
    PyObject *parts = PyTuple_New(PyTuple_GET_SIZE(forms));
    for (Py_ssize_t k = 0; parts && k < PyTuple_GET_SIZE(forms); k++) {
        PyObject *part = assemble(PyTuple_GET_ITEM(forms, k), next);
        PyTuple_SET_ITEM(parts, k, part);
        if (!part) Py_CLEAR(parts);
    }
    if (!parts || kind == (PyObject *)&PyTuple_Type) return parts;
    PyObject *whole = PyType_Check(kind) ? new_instance((PyTypeObject *)kind, PyTuple_GET_ITEM(form, KEYS), parts)
                                         : PyObject_CallOneArg(kind, parts);
    Py_DECREF(parts);
    return whole;
}

/* Whether the shortcut applied. If so, `*result` is the result, or NULL with an exception set. */
static bool take_shortcut(PyObject *shortcut, PyObject *arguments, PyObject **result) {
    entry *e = (entry *)PyTuple_GET_ITEM(shortcut, ENTRY);
    if (e->parameter_count > MOST_LEAVES || e->result_count > MOST_LEAVES) return false;
    if (e->parameter_words + e->result_words > MOST_WORDS) return false;
    adnb_word words[MOST_WORDS];
    PyObject *results[MOST_LEAVES], **next = results;
    gathering g;
    g.leaves = e->leaves, g.count = 0, g.next_word = words;
    g.next_bounds = (const int64_t *)PyBytes_AS_STRING(PyTuple_GET_ITEM(shortcut, BOUNDS));
    PyObject *forms = PyTuple_GET_ITEM(shortcut, PARAMETER_FORMS), *form = PyTuple_GET_ITEM(shortcut, RESULT_FORM);
    bool applies = gather_arguments(&g, forms, PyTuple_GET_ITEM(shortcut, DEFAULTS), arguments) && !is_aliased(&g);
    if (applies && run_entry(e, g.objects, words, results)) {
        *result = form == Py_None && !e->result_count ? Py_NewRef(Py_None) : assemble(form, &next);
        for (Py_ssize_t k = 0; k < e->result_count; k++) Py_DECREF(results[k]);
    }
    for (Py_ssize_t k = 0; k < g.count; k++) Py_DECREF(g.objects[k]);
    return applies;
}

/* As `take_shortcut`, but another variant makes the call again if it broke an assumption of this one. */
static bool try_shortcut(dispatcher *self, PyObject *shortcut, PyObject *arguments, PyObject **result) {
    if (!shortcut || !PyTuple_Check(shortcut) || PyTuple_GET_SIZE(shortcut) != SHORTCUT_ITEMS) return false;
    bool applied = take_shortcut(shortcut, arguments, result);
    const entry *e = (entry *)PyTuple_GET_ITEM(shortcut, ENTRY);
    const char *again = !applied || *result ? NULL
                        : PyErr_ExceptionMatches(stretched_error)                            ? "_call_stretched"
                        : e->capped && PyErr_ExceptionMatches(PyExc_MemoryError)             ? "_call_recomputing"
                        : e->speculative && PyErr_ExceptionMatches(PyExc_FloatingPointError) ? "_call_guarded"
                                                                                             : NULL;
    if (again) {
        PyErr_Clear();
        *result = PyObject_CallMethod((PyObject *)self, again, "(O)", arguments);
    }
    return applied;
}

/* Its references keep the machine code loaded, should the function be redefined during the call. */
static state copy_state(dispatcher *self) {
    state copy;
    Py_BEGIN_CRITICAL_SECTION(self);
    copy = self->state;
    Py_XINCREF(copy.shortcut);
    Py_XINCREF(copy.shortcuts);
    Py_XINCREF(copy.guards);
    Py_END_CRITICAL_SECTION();
    return copy;
}

static void clear_state(state *s) {
    Py_CLEAR(s->shortcut);
    Py_CLEAR(s->shortcuts);
    Py_CLEAR(s->guards);
}

/* Whether the shortcuts have not been dropped since `epoch`. If so, it sets the latest, and `all` unless that is NULL. */
static bool keep_shortcuts(dispatcher *self, size_t epoch, PyObject *latest, PyObject *all) {
    state old = {0}, *s = &self->state;
    bool is_current;
    Py_BEGIN_CRITICAL_SECTION(self);
    is_current = s->epoch == epoch;
    if (is_current) old.shortcut = s->shortcut, s->shortcut = Py_XNewRef(latest);
    if (is_current && all) old.shortcuts = s->shortcuts, s->shortcuts = Py_NewRef(all);
    Py_END_CRITICAL_SECTION();
    clear_state(&old);
    return is_current;
}

/* Each shortcut becomes the latest before it is tried, so that a variant which makes the call again has the last word. */
static bool try_other_shortcuts(dispatcher *self, const state *s, PyObject *arguments, PyObject **result) {
    if (!s->shortcuts) return false;
    for (Py_ssize_t k = 0; k < PyTuple_GET_SIZE(s->shortcuts); k++) {
        PyObject *shortcut = PyTuple_GET_ITEM(s->shortcuts, k);
        if (shortcut == s->shortcut) continue;
        if (!keep_shortcuts(self, s->epoch, shortcut, NULL)) return false;
        if (try_shortcut(self, shortcut, arguments, result)) return true;
    }
    keep_shortcuts(self, s->epoch, s->shortcut, NULL);
    return false;
}

static PyObject *dispatcher_call(dispatcher *self, PyObject *arguments, PyObject *keywords) {
    PyObject *result = NULL;
    bool positional = !keywords || !PyDict_GET_SIZE(keywords);
    state s = copy_state(self);
    bool applied = positional && guards_hold(s.guards) &&
                   (try_shortcut(self, s.shortcut, arguments, &result) || try_other_shortcuts(self, &s, arguments, &result));
    clear_state(&s);
    if (applied) return result;
    return PyObject_CallMethod((PyObject *)self, "_call_in_full", "OO", arguments, positional ? Py_None : keywords);
}

static PyObject *dispatcher_keep_shortcuts(dispatcher *self, PyObject *arguments) {
    Py_ssize_t epoch;
    PyObject *latest, *all = NULL;
    if (!PyArg_ParseTuple(arguments, "nO|O!", &epoch, &latest, &PyTuple_Type, &all)) return NULL;
    keep_shortcuts(self, epoch, latest, all);
    Py_RETURN_NONE;
}

static PyObject *dispatcher_drop_shortcuts(dispatcher *self, PyObject *Py_UNUSED(arguments)) {
    state old;
    Py_BEGIN_CRITICAL_SECTION(self);
    old = self->state;
    self->state = (state){.guards = Py_XNewRef(old.guards), .epoch = old.epoch + 1};
    Py_END_CRITICAL_SECTION();
    clear_state(&old);
    Py_RETURN_NONE;
}

static int set_guards(dispatcher *self, PyObject *guards, void *Py_UNUSED(closure)) {
    PyObject *old;
    Py_BEGIN_CRITICAL_SECTION(self);
    old = self->state.guards;
    self->state.guards = Py_XNewRef(guards);
    Py_END_CRITICAL_SECTION();
    Py_XDECREF(old);
    return 0;
}

#define GETTER(field, value) \
    static PyObject *get_##field(dispatcher *self, void *Py_UNUSED(closure)) { \
        state s = copy_state(self); \
        PyObject *result = value; \
        clear_state(&s); \
        return result; \
    }
GETTER(shortcut, Py_NewRef(s.shortcut ? s.shortcut : Py_None))
GETTER(shortcuts, s.shortcuts ? Py_NewRef(s.shortcuts) : PyTuple_New(0))
GETTER(guards, s.guards ? Py_NewRef(s.guards) : PyTuple_New(0))
GETTER(epoch, PyLong_FromSize_t(s.epoch))

static int dispatcher_traverse(dispatcher *self, visitproc visit, void *arg) {
    Py_VISIT(self->state.shortcut);
    Py_VISIT(self->state.shortcuts);
    Py_VISIT(self->state.guards);
    return 0;
}

static int dispatcher_clear(dispatcher *self) {
    clear_state(&self->state);
    return 0;
}

static void dispatcher_dealloc(dispatcher *self) {
    PyObject_GC_UnTrack(self);
    dispatcher_clear(self);
    Py_TYPE(self)->tp_free(self);
}

static PyGetSetDef dispatcher_attributes[] = {
    {"_shortcut", (getter)get_shortcut},
    {"_shortcuts", (getter)get_shortcuts},
    {"_guards", (getter)get_guards, (setter)set_guards},
    {"_epoch", (getter)get_epoch},
    {0},
};

static PyMethodDef dispatcher_methods[] = {
    {"_keep_shortcuts", (PyCFunction)dispatcher_keep_shortcuts, METH_VARARGS, NULL},
    {"_drop_shortcuts", (PyCFunction)dispatcher_drop_shortcuts, METH_NOARGS, NULL},
    {0},
};

PyTypeObject dispatcher_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "adnb.runtime._native.Dispatcher",
    .tp_basicsize = sizeof(dispatcher),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
    .tp_call = (ternaryfunc)dispatcher_call,
    .tp_dealloc = (destructor)dispatcher_dealloc,
    .tp_traverse = (traverseproc)dispatcher_traverse,
    .tp_clear = (inquiry)dispatcher_clear,
    .tp_getset = dispatcher_attributes,
    .tp_methods = dispatcher_methods,
};
