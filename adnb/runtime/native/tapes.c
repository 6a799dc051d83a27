/* Tapes: contiguous stacks that grow on demand, and keep their memory for the next one opened at the same depth. */
#include "runtime.h"

#include <stdlib.h>

#define FIRST_BYTES (4 * KILOBYTE)

static atomic_size_t all_tape_bytes;

static size_t capacity(const tape *p) { return p->public.end - p->base; }

static tape *new_tape(runner *r) {
    tape *p = malloc(sizeof *p);
    char *base = p ? obtain(FIRST_BYTES) : NULL;
    if (!base) {
        free(p);
        fail_for_memory(r, NULL, FIRST_BYTES);
    }
    *p = (tape){.public.end = base + FIRST_BYTES, .base = base, .outer = r->open_tape};
    all_tape_bytes += FIRST_BYTES;
    return r->open_tape->inner = p;
}

adnb_tape *open_tape(adnb_thread *t) {
    runner *r = runner_of(t);
    tape *p = r->open_tape->inner ? r->open_tape->inner : new_tape(r);
    p->public.top = p->base;
    r->open_tape = p;
    return &p->public;
}

void close_tape(adnb_thread *t, adnb_tape *closed) { runner_of(t)->open_tape = ((tape *)closed)->outer; }

adnb_int held_by_call(adnb_thread *t) {
    runner *r = runner_of(t);
    size_t bytes = atomic_load_explicit(&r->call->block_bytes, memory_order_relaxed);
    for (const tape *p = r->open_tape; p; p = p->outer) bytes += p->public.top - p->base;
    return bytes;
}

void grow(adnb_thread *t, adnb_tape *grown, adnb_int bytes) {
    tape *p = (tape *)grown;
    size_t used = grown->top - p->base, old = capacity(p);
    if ((size_t)bytes > settings.memory_limit) fail_for_memory(runner_of(t), NULL, (double)used + (size_t)bytes);
    size_t needed = used + bytes;
    if (needed <= old) return;
    if ((size_t)held_by_call(t) + old > runner_of(t)->call->most_bytes) fail_for_memory(runner_of(t), NULL, needed);
    /* Doubling is best, but near the limit a smaller step may still fit. */
    for (size_t step = old; step >= old / 16; step /= 4) {
        size_t wanted = needed > old + step ? needed : old + step;
        wanted = (wanted + FIRST_BYTES - 1) / FIRST_BYTES * FIRST_BYTES;
        char *base = enlarge(p->base, old, wanted);
        if (!base) continue;
        p->base = base;
        *grown = (adnb_tape){base + used, base + wanted};
        all_tape_bytes += wanted - old;
        return;
    }
    fail_for_memory(runner_of(t), NULL, needed);
}

/* Gives a thread's closed tapes back to the system, if all tapes together hold too much. */
void trim_tapes(runner *r) {
    if (all_tape_bytes <= settings.kept_bytes) return;
    for (tape *p; (p = r->open_tape->inner);) {
        r->open_tape->inner = p->inner;
        all_tape_bytes -= capacity(p);
        surrender(p->base, capacity(p));
        free(p);
    }
}
