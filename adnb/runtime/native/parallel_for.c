/* The parallel-for: splits a loop into chunks, runs them, and merges their sums and failures.
   Nothing here depends on which thread ran a chunk or when, so every run gives the same bits. */
#include "runtime.h"

#include <math.h>
#include <sched.h>
#include <string.h>

/* Estimates, in nanoseconds. */
#define CLAIMING_A_CHUNK 150.0
#define STARTING_A_BLOCK 10.0
#define ZEROING_A_BYTE 0.05
#define ADDING_A_BYTE 0.15
/* Having more chunks than threads balances the load when iterations are uneven or cores are busy.
   These limit what that may cost: a factor of the time, and bytes of private sums for each thread. */
#define BALANCE_ALLOWANCE 1.04
#define BALANCE_BYTES (2.0 * MEGABYTE)
/* Larger sums are not added in blocks, because their copies would not stay in the cache. */
#define MOST_BLOCK_BYTES MEGABYTE
/* The shortest chunk of a banded kernel. */
#define NEIGHBOURS 8
#define PAGE (4 * KILOBYTE)
#define CLEARED_TOGETHER_FROM MEGABYTE

struct job {
    const adnb_kernel *kernel;
    const void *captured;
    adnb_int count;
    const adnb_word *sums;
    adnb_word *partials;
    call *call;
    int chunks;
    adnb_int block_length;
    /* A banded kernel runs its even chunks in one round, and its odd ones in another. */
    int rounds, round;
    /* For each chunk but the first, which uses the caller's: the words of its sums, and then its partials. */
    adnb_word *private;
    int sum_words, private_words;

    atomic_bool stopped, locked;
    int failed_chunk;
    failure failure;
};

typedef struct {
    job *job;
    int number;
} chunk;

static double estimated_time(int chunks, double work, double setup, double bytes) {
    int rounds = (chunks + settings.threads - 1) / settings.threads;
    double each = work / chunks + (chunks > 1 ? setup + bytes * ZEROING_A_BYTE : 0);
    double merging = (chunks - 1) * bytes * ADDING_A_BYTE;
    if (merging > settings.thread_work) merging = fmax(merging / settings.threads, settings.thread_work);
    return rounds * each + (chunks - 1) * CLAIMING_A_CHUNK + merging;
}

static int choose_chunks(double work, double setup, double bytes) {
    int threads = settings.threads, best = 1;
    if (settings.thread_work == 0) return CHUNKS_A_THREAD * threads;
    if (threads == 1 || !(work >= settings.thread_work)) return 1;
    if (work > 1e18) work = 1e18;
    double affordable = 1 + settings.memory_limit / 8 / (bytes + 1);
    for (int more = 2; more <= threads && more <= affordable && 2 * work >= more * settings.thread_work; more++) {
        if (estimated_time(more, work, setup, bytes) >= estimated_time(best, work, setup, bytes)) break;
        best = more;
    }
    if (best < threads) return best;
    double allowed = BALANCE_ALLOWANCE * estimated_time(threads, work, setup, bytes);
    for (int more = CHUNKS_A_THREAD * threads; more > threads; more /= 2)
        if (more * bytes <= threads * BALANCE_BYTES && estimated_time(more, work, setup, bytes) <= allowed) return more;
    return threads;
}

static adnb_int choose_block_length(int block_work, adnb_int count, double work, double setup, double bytes) {
    if (!block_work || bytes > MOST_BLOCK_BYTES || ADNB_IS_ONE_BLOCK(block_work, count, work, setup)) return count;
    double length = block_work * (STARTING_A_BLOCK + setup + bytes * ADDING_A_BYTE) * count / work;
    return !(length < count) ? count : length < ADNB_BLOCK ? ADNB_BLOCK : length;
}

static adnb_int start_of(const job *j, int number) {
    if (number == j->chunks) return j->count;
    adnb_int length = j->count / j->chunks, longer = j->count % j->chunks;
    adnb_int start = number * length + (number < longer ? number : longer);
    /* Long chunks start on whole vectors and cache lines. */
    return length >= 256 ? start & ~(adnb_int)15 : start;
}

static adnb_word *private_words(const job *j, int number) { return j->private + (number - 1) * j->private_words; }

/* Runs each block into zeroed copies of the sums, and adds those to the real ones by compensated summation. */
static void run_in_blocks(runner *r, const job *j, adnb_int begin, adnb_int end, const adnb_word *sums,
                          adnb_word *partials) {
    const adnb_kernel *kernel = j->kernel;
    int count = strlen(kernel->partials);
    adnb_word copies[count_sum_words(kernel->sums)], more[count + 1];
    double errors[count + 1];
    memset(errors, 0, sizeof errors);
    make_private_sums(r, kernel->sums, sums, copies);
    for (adnb_int start = begin, stop; start < end; start = stop) {
        stop = end - start > j->block_length ? start + j->block_length : end;
        kernel->run(&r->public, j->captured, start, stop, copies, start == begin ? partials : more);
        if (start != begin) merge_partials(kernel->partials, partials, more, errors);
        fold_private_sums(kernel->sums, sums, copies);
        if (has_attention(r)) r->public.services->attend(&r->public);
    }
    free_private_sums(r, kernel->sums, copies);
}

static void run_kernel(runner *r, void *argument) {
    const job *j = ((chunk *)argument)->job;
    int number = ((chunk *)argument)->number;
    const adnb_word *sums = j->sums;
    adnb_word *partials = j->partials;
    if (number) {
        adnb_word *private = private_words(j, number);
        make_private_sums(r, j->kernel->sums, j->sums, private);
        sums = private;
        partials = private + j->sum_words;
    }
    adnb_int begin = start_of(j, number), end = start_of(j, number + 1);
    if (end - begin > j->block_length)
        run_in_blocks(r, j, begin, end, sums, partials);
    else
        j->kernel->run(&r->public, j->captured, begin, end, sums, partials);
}

bool is_stopped(job *j) { return j->stopped; }

/* Keeps the failure of the lowest chunk, and tells every thread to give up. */
static void stop(job *j, int number, const failure *why) {
    while (atomic_exchange(&j->locked, true)) sched_yield();
    if (number < j->failed_chunk) {
        j->failed_chunk = number;
        j->failure = *why;
    }
    j->locked = false;
    j->stopped = true;
    set_attention(&j->call->caller, 1);
    alert_workers(j);
}

/* Python's exception is already raised, so it gets the number -1, which outranks any chunk's failure. */
void interrupt_job(job *j) { stop(j, -1, &(failure){.outcome = INTERRUPTED}); }

void run_chunk(runner *r, job *j, int place) {
    if (j->stopped) return;
    int number = place * j->rounds + j->round;
    join_call(r, j->call);
    r->job = j;
    /* Loops inside get one chunk, so generated code may as well call their kernels directly. */
    r->public.thread_work = INFINITY;
    outcome result = attempt_with_room(r, run_kernel, &(chunk){j, number});
    r->public.thread_work = settings.thread_work;
    r->job = NULL;
    if (result == INTERRUPTED)
        interrupt_job(j);
    else if (result != SUCCEEDED && result != CANCELLED)
        stop(j, number, &r->failure);
}

static outcome outcome_of(runner *r, job *j) {
    if (!j->stopped) return SUCCEEDED;
    r->failure = j->failure;
    return r->failure.outcome;
}

typedef struct {
    const job *job;
    char sum[3];
    int first_word;
} merger;

/* Each cell gets the chunks' sums in their order, whichever thread adds them. */
static void merge_slices(adnb_thread *t, const void *captured, adnb_int begin, adnb_int end, const adnb_word *sums,
                         adnb_word *partials) {
    (void)t, (void)sums, (void)partials;
    const merger *m = captured;
    for (int number = 1; number < m->job->chunks; number++)
        merge_private_sum(m->sum, m->job->sums + m->first_word, private_words(m->job, number) + m->first_word, begin, end);
}

/* The sums are merged one after another, because two of them may be the same memory. */
static void merge_sums(runner *r, const job *j) {
    merger m = {j};
    for (const char *sum = j->kernel->sums; *sum; sum += 2, m.first_word += count_sum_words(m.sum)) {
        memcpy(m.sum, sum, 2);
        double work = (j->chunks - 1) * count_sum_bytes(m.sum, j->sums + m.first_word) * ADDING_A_BYTE;
        parallel_for(&r->public, &(adnb_kernel){merge_slices, "", ""}, &m, MERGE_SLICES, work, 0, NULL, NULL);
    }
}

static outcome run_in_chunks(runner *r, job *j) {
    j->sum_words = count_sum_words(j->kernel->sums);
    j->private_words = j->sum_words + strlen(j->kernel->partials);
    void *private;
    adnb_int shape[] = {j->chunks - 1, j->private_words};
    adnb_block *owner = allocate(&r->public, NULL, 2, shape, sizeof(adnb_word), 0, &private);
    j->private = private;
    for (; j->round < j->rounds; j->round++) run_on_pool(r, j, j->chunks / j->rounds);
    if (!j->stopped) merge_sums(r, j);
    double errors[j->private_words + 1];
    memset(errors, 0, sizeof errors);
    for (int number = 1; number < j->chunks && !j->stopped; number++) {
        free_private_sums(r, j->kernel->sums, private_words(j, number));
        merge_partials(j->kernel->partials, j->partials, private_words(j, number) + j->sum_words, errors);
    }
    release(&r->public, owner);
    return outcome_of(r, j);
}

static void clear_pages(adnb_thread *t, const void *memory, adnb_int begin, adnb_int end, const adnb_word *sums,
                        adnb_word *partials) {
    (void)t, (void)sums, (void)partials;
    memset((char *)memory + begin * PAGE, 0, (end - begin) * PAGE);
}

/* A large array is cleared by the threads that are likely to fill it, and is then in their caches. */
void clear(runner *r, void *memory, size_t bytes) {
    size_t pages = bytes < CLEARED_TOGETHER_FROM ? 0 : bytes / PAGE;
    if (pages) parallel_for(&r->public, &(adnb_kernel){clear_pages, "", ""}, memory, pages, bytes * ZEROING_A_BYTE, 0, NULL, NULL);
    memset((char *)memory + pages * PAGE, 0, bytes - pages * PAGE);
}

int parallel_for(adnb_thread *t, const adnb_kernel *kernel, const void *captured, adnb_int count, double work, double setup,
           const adnb_word *sums, adnb_word *partials) {
    runner *r = runner_of(t);
    /* An initialiser would also clear the large `failure`, which is seldom needed. */
    job j;
    memset(&j, 0, offsetof(job, failure));
    j.kernel = kernel, j.captured = captured, j.count = count, j.sums = sums, j.partials = partials, j.call = r->call;
    double bytes = count_sum_bytes(kernel->sums, sums);
    j.block_length = choose_block_length(kernel->block_work, count, work, setup, bytes);
    j.chunks = r->job || kernel->serial ? 1 : choose_chunks(kernel->banded ? work / 2 : work, setup, bytes);
    if (j.chunks > count) j.chunks = count > 1 ? count : 1;
    j.rounds = 1;
    if (kernel->banded && j.chunks > 1) {
        adnb_int pairs = count / (2 * NEIGHBOURS);
        if (j.chunks > pairs) j.chunks = pairs > 1 ? pairs : 1;
        if (j.chunks > 1) j.chunks *= j.rounds = 2;
    }
    j.failed_chunk = j.chunks;

    outcome result;
    adnb_int depth = t->depth;
    if (r->job) {
        result = attempt(r, run_kernel, &(chunk){&j, 0});
    } else if (j.chunks == 1) {
        run_chunk(r, &j, 0);
        result = outcome_of(r, &j);
    } else {
        result = run_in_chunks(r, &j);
    }
    if (result != SUCCEEDED && result != FAILED) unwind(r, result);
    t->depth = depth;
    return result == SUCCEEDED;
}
