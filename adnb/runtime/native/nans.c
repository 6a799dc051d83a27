/* The tags of `find_nan`: see compiler/backend/tools/tagging.py.

   Each making of a NaN or an infinity is an *event*. Events are numbered as they happen, and a tag holds one digit of
   that number, which is all that a float32 has room for. The host calls the function again for each further digit, and
   once more to have one event described. So any number of events may be discarded, and nothing is kept of them. */
#include "runtime.h"
#include "tools.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGIT_SHIFT (ADNB_MARK_SHIFT - ADNB_DIGIT_BITS)
#define DIGIT_MASK ((1 << ADNB_DIGIT_BITS) - 1)

typedef struct {
    void *cell;
    bool is_narrow;
    double tagged;
} infinite_cell;

static struct {
    int shift;
    int64_t count, wanted;
    adnb_event event;
    /* Of the routine that is running: its first NaN and its first infinity, or 0, and the cells that were untagged. */
    double suspects[2];
    infinite_cell *cells;
    size_t cell_count, cell_room;
} watch;

_Static_assert(sizeof watch.event.scopes == sizeof(adnb_scope[ADNB_SCOPES]), "an event holds a thread's scopes");

adnb_event *adnb_watch_events(int shift, int64_t wanted) {
    free(watch.cells);
    memset(&watch, 0, sizeof watch);
    watch.shift = shift, watch.wanted = wanted;
    return &watch.event;
}

int64_t adnb_event_count(void) { return watch.count; }

typedef union {
    double number;
    uint64_t bits;
} pun;

static int mark_of(double x) { return (pun){x}.bits >> ADNB_MARK_SHIFT & ADNB_MARK_MASK; }
static bool is_tagged(double x) { return mark_of(x) >= ADNB_MARK_NAN && mark_of(x) <= ADNB_MARK_MINUS_INFINITY; }

static double untagged(double x) {
    return mark_of(x) == ADNB_MARK_INFINITY ? INFINITY : mark_of(x) == ADNB_MARK_MINUS_INFINITY ? -INFINITY : x;
}

static double with_digit(double x, uint64_t digit) {
    uint64_t mark = isnan(x) ? ADNB_MARK_NAN : x > 0 ? ADNB_MARK_INFINITY : ADNB_MARK_MINUS_INFINITY;
    return (pun){.bits = mark << ADNB_MARK_SHIFT | (digit & DIGIT_MASK) << DIGIT_SHIFT}.number;
}

double tag(adnb_thread *t, const char *site, double result, int count, const double *operands) {
    /* A NaN is passed on from a NaN, and an infinity from an infinity: for choice, one of the same sign. */
    const double *source = NULL;
    for (const double *x = operands + count; x-- != operands;) {
        if (!is_tagged(*x) || !isnan(untagged(*x)) != !isnan(result)) continue;
        if (!source || untagged(*x) == result || untagged(*source) != result) source = x;
    }
    if (source) return with_digit(result, (pun){*source}.bits >> DIGIT_SHIFT);
    if (watch.count == watch.wanted) {
        adnb_event *e = &watch.event;
        int room = sizeof e->operands / sizeof *operands;
        *e = (adnb_event){site, with_digit(result, 0), .count = count < room ? count : room};
        e->depth = t->depth < ADNB_SCOPES ? t->depth : ADNB_SCOPES;
        memcpy(e->operands, operands, e->count * sizeof *operands);
        memcpy(e->scopes, t->scopes, sizeof e->scopes);
    }
    return with_digit(result, watch.count++ >> watch.shift);
}

static double get(const void *cell, bool is_narrow) { return is_narrow ? *(const float *)cell : *(const double *)cell; }

static void put(void *cell, bool is_narrow, double x) {
    if (is_narrow)
        *(float *)cell = x;
    else
        *(double *)cell = x;
}

typedef void visitor(adnb_thread *, const char *site, void *cell, bool is_narrow);

static void visit_cells(adnb_thread *t, const char *site, visitor *visit, char *data, bool is_narrow, int rank,
                        const adnb_word *shape, const adnb_word *strides) {
    if (rank == 0 && !isfinite(get(data, is_narrow))) visit(t, site, data, is_narrow);
    for (adnb_int k = 0; rank > 0 && k < shape->i; k++)
        visit_cells(t, site, visit, data + k * strides->i * (is_narrow ? 4 : 8), is_narrow, rank - 1, shape + 1, strides + 1);
}

/* Visits what is not finite in the first `count` operands. A scalar is visited in a copy. */
static void visit_operands(adnb_thread *t, const char *site, visitor *visit, const char *leaves, const adnb_word *words,
                           int count) {
    static double scalar;
    for (; count--; leaves += 2) {
        int rank = leaves[1] - '0';
        const adnb_word *shape = words + SHAPE;
        if (strchr("df", *leaves) && rank < 0)
            scalar = words->f, visit_cells(t, site, visit, (char *)&scalar, false, 0, NULL, NULL);
        else if (strchr("df", *leaves))
            visit_cells(t, site, visit, words[DATA].p, *leaves == 'f', rank, shape, shape + rank);
        words += rank < 0 ? 1 : SHAPE + 2 * rank;
    }
}

static void untag_cell(adnb_thread *t, const char *site, void *cell, bool is_narrow) {
    double x = get(cell, is_narrow), *suspect = &watch.suspects[!isnan(untagged(x))];
    if (*suspect == 0) *suspect = x;
    if (!is_tagged(x) || isnan(untagged(x))) return;
    if (watch.cell_count == watch.cell_room) {
        size_t room = 2 * watch.cell_room + 64;
        infinite_cell *cells = realloc(watch.cells, room * sizeof *cells);
        if (!cells) fail_for_memory(runner_of(t), site, room * sizeof *cells);
        watch.cells = cells, watch.cell_room = room;
    }
    watch.cells[watch.cell_count++] = (infinite_cell){cell, is_narrow, x};
    put(cell, is_narrow, untagged(x));
}

void untag_operands(adnb_thread *t, const char *leaves, const adnb_word *operands) {
    watch.suspects[0] = watch.suspects[1] = watch.cell_count = 0;
    visit_operands(t, NULL, untag_cell, leaves, operands, strlen(leaves) / 2);
}

/* The CPU passes a NaN's payload through arithmetic, so most NaNs among the outputs have their own tags already. */
static void tag_cell(adnb_thread *t, const char *site, void *cell, bool is_narrow) {
    double x = get(cell, is_narrow);
    if (!is_tagged(x)) put(cell, is_narrow, tag(t, site, x, 2, watch.suspects));
}

void tag_outputs(adnb_thread *t, const char *site, const char *leaves, const adnb_word *operands, int outputs) {
    for (const infinite_cell *c = watch.cells; watch.cell_count; watch.cell_count--, c++)
        if (get(c->cell, c->is_narrow) == untagged(c->tagged)) put(c->cell, c->is_narrow, c->tagged);
    visit_operands(t, site, tag_cell, leaves, operands, outputs);
}
