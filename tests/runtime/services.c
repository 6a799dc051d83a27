/* Artefacts that use the services of abi.h in ways that a test cannot ask the compiler for. -DENTRY picks one.
   Each takes (mode: int, n: int, a: Array[float]) and returns a float. */
#include "abi.h"

enum { MODE, N, A_DATA, A_OWNER, A_LENGTH, A_STRIDE, RESULT };

#define SITE(fields) "{" fields ", \"definition\": \"f\", \"node\": 0}"
#define PLACE SITE("\"values\": \"\"")
#define ATTEND \
    if (__atomic_load_n(&t->attention, __ATOMIC_RELAXED)) t->services->attend(t)

static double *new_array(adnb_thread *t, adnb_int length, adnb_block **owner) {
    void *data;
    *owner = t->services->allocate(t, PLACE, 1, &length, sizeof(double), ADNB_ZEROED, &data);
    return data;
}

static void fail_at(adnb_thread *t, adnb_int i) {
    const char *site = SITE("\"error\": \"ValueError\", \"text\": \"at {0}\", \"values\": \"i\"");
    t->services->fail(t, site, &(adnb_word){.i = i});
}

static double descend(adnb_thread *t, adnb_int depth) {
    volatile char frame[6000];
    if ((char *)__builtin_frame_address(0) < t->stack_limit)
        t->services->fail(t, SITE("\"error\": \"RecursionError\", \"text\": \"deep\", \"values\": \"\""), 0);
    frame[depth & 1023] = 1;
    return depth ? descend(t, depth - 1) + frame[depth & 1023] : 0;
}

static double through_tape(adnb_thread *t, adnb_int count) {
    adnb_tape *tape = t->services->open_tape(t);
    double total = 0;
    for (adnb_int k = 0; k < count; k++, tape->top += sizeof(double)) {
        if (tape->end - tape->top < (adnb_int)sizeof(double)) t->services->grow(t, tape, sizeof(double));
        *(double *)tape->top = k;
    }
    for (adnb_int k = 0; k < count; k++) total += *(double *)(tape->top -= sizeof(double));
    t->services->close_tape(t, tape);
    return total;
}

/* Pushes n floats and pops them again. */
void tape(adnb_thread *t, adnb_word *words) { words[RESULT].f = through_tape(t, words[N].i); }

enum { PLAIN, FAILING, ENDLESS_WORKERS, RECURSIVE, NESTED, CHUNKS, EXHAUSTING };

static const adnb_kernel kernel;

static void run(adnb_thread *t, const void *captured, adnb_int begin, adnb_int end, const adnb_word *sums,
                adnb_word *partials) {
    adnb_int mode = *(const adnb_int *)captured;
    adnb_block *scratch;
    double total = mode == CHUNKS;
    for (adnb_int i = begin; i < end && mode != CHUNKS; i++) {
        ATTEND;
        *new_array(t, mode == EXHAUSTING && i == 7 ? (adnb_int)1 << 60 : 1 + i % 300, &scratch) = 1;
        if (mode == FAILING && i % 5 == 4) fail_at(t, i);
        while (mode == ENDLESS_WORKERS && begin) ATTEND;
        if (mode == NESTED) {
            adnb_word inner[2];
            t->services->parallel_for(t, &kernel, &(adnb_int){CHUNKS}, 100, 1e9, 0, sums, inner);
            total += inner[0].f;
        } else {
            total += mode == RECURSIVE ? descend(t, 10000) : 1.0 / (1 + i) + through_tape(t, 1);
        }
        ((double *)sums[0].p)[i % sums[2].i * sums[3].i] += 1.0 / (1 + i);
        t->services->release(t, scratch);
    }
    partials[0].f = total;
    partials[1].i = end;
}

static const adnb_kernel kernel = {run, "d1", "+g"};

/* The sum of 1 / (1 + i) for i below n, each term also added to a cell of a. */
void loop(adnb_thread *t, adnb_word *words) {
    adnb_word partials[2];
    adnb_int n = words[N].i;
    if (!t->services->parallel_for(t, &kernel, &words[MODE].i, n, 50.0 * n, 0, &words[A_DATA], partials)) {
        run(t, &words[MODE].i, 0, n, &words[A_DATA], partials);
        t->services->fail_again(t);
    }
    words[RESULT].f = partials[1].i == n ? partials[0].f : -1;
}

void budget(adnb_thread *t, adnb_word *words) { words[RESULT].f = t->tape_budget; }

static const adnb_artefact *links[1];

/* Calls its one link. */
void relay(adnb_thread *t, adnb_word *words) { links[0]->functions[0](t, words); }

adnb_artefact adnb_exported = {{ENTRY}, links};
