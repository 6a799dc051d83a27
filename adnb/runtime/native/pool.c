/* The worker threads. The caller offers a job's chunks and starts on them itself, and workers claim what they can.
   So it waits only for chunks that are running, never for a worker that is asleep or has no core. */
#include "runtime.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

/* The nanoseconds that a thread spins before it sleeps: enough to outlast the serial code between two loops. */
#define SPIN 100000
#define NAP 20000000
#define WORKER_STACK_BYTES (8 * MEGABYTE)

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t rung;
    atomic_int sleepers;
} bell;

#define SILENT_BELL {.lock = PTHREAD_MUTEX_INITIALIZER, .rung = PTHREAD_COND_INITIALIZER}

static struct pool {
    /* The pool serves one job at a time. The thread that sets this pointer owns the other fields. */
    _Alignas(CACHE_LINE) job *_Atomic job;
    int chunks, threads;
    /* Decrementing this reserves a chunk for the thread, and the job stays alive until that chunk has run. */
    atomic_int unclaimed;
    _Alignas(CACHE_LINE) atomic_int unfinished;
    _Alignas(CACHE_LINE) atomic_bool taken[CHUNKS_A_THREAD * MOST_THREADS];
    bell work_offered, work_finished;
    int worker_count;
    runner *workers[MOST_THREADS];
} pool = {.work_offered = SILENT_BELL, .work_finished = SILENT_BELL};

void forget_pool(void) { pool = (struct pool){.work_offered = SILENT_BELL, .work_finished = SILENT_BELL}; }

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * (int64_t)1000000000 + time.tv_nsec;
}

static void relax(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Whether `ready` came true within a short time. Yielding lets a thread that has real work have this core. */
static bool spin_until(bool (*ready)(void)) {
    for (int64_t deadline = 0;; sched_yield()) {
        for (int turn = 0; turn < 128; turn++, relax())
            if (ready()) return true;
        int64_t time = now(CLOCK_MONOTONIC);
        if (!deadline) deadline = time + SPIN;
        if (time > deadline) return false;
    }
}

/* Sleeps until `ready` holds or `nanoseconds` pass, where 0 means no time limit. It may wake spuriously. */
static void sleep_until(bell *b, bool (*ready)(void), int64_t nanoseconds) {
    int64_t end = now(CLOCK_REALTIME) + nanoseconds;
    pthread_mutex_lock(&b->lock);
    b->sleepers++;
    if (!ready()) {
        if (nanoseconds)
            pthread_cond_timedwait(&b->rung, &b->lock, &(struct timespec){end / 1000000000, end % 1000000000});
        else
            pthread_cond_wait(&b->rung, &b->lock);
    }
    b->sleepers--;
    pthread_mutex_unlock(&b->lock);
}

/* Wakes one sleeper. */
static void ring(bell *b) {
    if (!b->sleepers) return;
    /* Taking the lock prevents a lost wake-up: a thread that found nothing ready is then already waiting. */
    pthread_mutex_lock(&b->lock);
    pthread_mutex_unlock(&b->lock);
    pthread_cond_signal(&b->rung);
}

static bool is_offered(void) { return pool.unclaimed > 0; }
static bool is_finished(void) { return pool.unfinished == 0; }

/* The number of a chunk, or -1. Each thread starts at its own part of the range, which its cache may still hold
   from the step before. */
static int claim(const runner *r) {
    int left = pool.unclaimed;
    do {
        if (left == 0) return -1;
    } while (!atomic_compare_exchange_weak(&pool.unclaimed, &left, left - 1));
    for (int k = r->public.number * pool.chunks / pool.threads;; k++) {
        atomic_bool *taken = &pool.taken[k % pool.chunks];
        if (!*taken && !atomic_exchange(taken, true)) return k % pool.chunks;
    }
}

/* Waking a thread takes microseconds, so each one that starts on a chunk wakes two more, if the job can use them. */
static void wake_helpers(void) {
    for (int turn = 0; turn < 2 && pool.work_offered.sleepers; turn++)
        if (is_offered() && pool.worker_count - pool.work_offered.sleepers + turn < pool.threads - 1)
            ring(&pool.work_offered);
}

static void run_chunks(runner *r) {
    for (int number; (number = claim(r)) >= 0;) {
        wake_helpers();
        run_chunk(r, pool.job, number);
        if (r->public.number) trim_tapes(r);
        if (--pool.unfinished == 0) ring(&pool.work_finished);
    }
}

static void *work(void *worker) {
    for (;;) {
        run_chunks(worker);
        if (!spin_until(is_offered)) sleep_until(&pool.work_offered, is_offered, 0);
    }
    return NULL;
}

/* If the system refuses a thread, the others run its chunks. */
static void hire(int count) {
    while (pool.worker_count < count) {
        runner *r = aligned_alloc(CACHE_LINE, sizeof *r);
        if (!r) return;
        if (!prepare_runner(r, pool.worker_count + 1) || !start_thread(work, r, WORKER_STACK_BYTES)) {
            free(r->public.arena);
            free(r);
            return;
        }
        pool.workers[pool.worker_count++] = r;
    }
}

void alert_workers(job *j) {
    if (pool.job != j) return;
    for (int k = 0; k < pool.worker_count; k++) set_attention(pool.workers[k], 1);
}

static void await_workers(runner *caller, job *j) {
    if (spin_until(is_finished)) return;
    while (!is_finished()) {
        sleep_until(&pool.work_finished, is_finished, NAP);
        if (!has_attention(caller) || is_stopped(j)) continue;
        set_attention(caller, 0);
        if (!consult_host(caller)) interrupt_job(j);
    }
}

/* Runs every chunk. A caller that finds the pool busy runs the same chunks alone, and so gets the same bits. */
void run_on_pool(runner *caller, job *j, int chunks) {
    job *none = NULL;
    if (settings.threads == 1 || !atomic_compare_exchange_strong(&pool.job, &none, j)) {
        for (int number = 0; number < chunks; number++) run_chunk(caller, j, number);
        return;
    }
    pool.chunks = chunks;
    pool.threads = chunks < settings.threads ? chunks : settings.threads;
    hire(pool.threads - 1);
    for (int k = 0; k < chunks; k++) atomic_store_explicit(&pool.taken[k], false, memory_order_relaxed);
    atomic_store_explicit(&pool.unfinished, chunks, memory_order_relaxed);
    pool.unclaimed = chunks;
    run_chunks(caller);
    await_workers(caller, j);
    atomic_store_explicit(&pool.job, NULL, memory_order_release);
}
