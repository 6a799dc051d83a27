/* The probes and the sampler of `profile`: see compiler/backend/tools/profiling.py. */
#include "runtime.h"
#include "tools.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FIRST_INTERVAL_NANOSECONDS = 200 * 1000, LONGEST_NAP_NANOSECONDS = 20 * 1000 * 1000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static adnb_probe *probes;
/* The thread that made the call. It lies in the call's state, which is never freed. */
static runner *_Atomic sampled;

static adnb_counts *enlist(adnb_thread *t, adnb_probe *probe) {
    size_t bytes = MOST_THREADS * sizeof(adnb_counts);
    adnb_counts *counts = aligned_alloc(CACHE_LINE, bytes);
    if (!counts) fail_for_memory(runner_of(t), NULL, bytes);
    memset(counts, 0, bytes);
    sampled = &runner_of(t)->call->caller;
    pthread_mutex_lock(&lock);
    if (probe->counts) {
        free(counts);
    } else {
        probe->next = probes, probes = probe;
        __atomic_store_n(&probe->counts, counts, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
    return probe->counts;
}

void *adnb_tools_address(void) {
    static adnb_tools tools = {tag, untag_operands, tag_outputs, enlist};
    return &tools;
}

/* The site of a probe that has run, which is then as new; or NULL. `bytes` is the most that any thread has noted. */
const char *adnb_take_probe(int64_t *iterations, int64_t *bytes, int *threads) {
    adnb_probe *probe = probes;
    sampled = NULL;
    if (!probe) return NULL;
    *iterations = *bytes = *threads = 0;
    for (const adnb_counts *c = probe->counts; c < probe->counts + MOST_THREADS; c++) {
        *iterations += c->iterations, *threads += c->iterations > 0;
        if (c->bytes > *bytes) *bytes = c->bytes;
    }
    free(probe->counts);
    probe->counts = NULL, probes = probe->next;
    return probe->site;
}

/* Copies the scopes of the calling thread. While workers run a loop it is in that loop too, so this samples wall time. */
static void take_sample(const adnb_thread *t, const char **sample, int width) {
    adnb_int depth = __atomic_load_n(&t->depth, __ATOMIC_ACQUIRE);
    if (depth > ADNB_SCOPES) depth = ADNB_SCOPES;
    if (depth >= width) depth = width - 1;
    sample[0] = (const char *)(intptr_t)depth;
    for (adnb_int k = 0; k < depth; k++) sample[1 + k] = __atomic_load_n(&t->scopes[k].site, __ATOMIC_RELAXED);
}

/* Runs until `is_done`, and gives the number of samples. When their even `room` is full, every other one is dropped
   and the interval doubles, so they cover a call of any length evenly. */
int adnb_take_samples(const char **samples, int room, int width, volatile int *is_done) {
    int count = 0;
    for (int64_t interval = FIRST_INTERVAL_NANOSECONDS, waited = 0; !*is_done;) {
        int64_t nap = interval - waited < LONGEST_NAP_NANOSECONDS ? interval - waited : LONGEST_NAP_NANOSECONDS;
        nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
        if ((waited += nap) < interval) continue;
        waited = 0;
        runner *r = sampled;
        if (r && r->call->state == RUNNING) take_sample(&r->public, samples + width * count++, width);
        if (count < room) continue;
        for (count = 1; count < room / 2; count++)
            memcpy(samples + width * count, samples + width * 2 * count, width * sizeof *samples);
        interval *= 2;
    }
    return count;
}
