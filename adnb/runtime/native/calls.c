/* A call from the host, from start to end, and the services that need the host: `print`, `attend` and `call_python`. */
#include "runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define ARENA_BYTES MEGABYTE
#define LOG_BYTES (64 * KILOBYTE)

/* A call's state is reused and never freed, so that the ticker can walk this list without a lock. */
call *_Atomic all_calls;
static call *unused_calls;

static void print(adnb_thread *t, const char *site, const adnb_word *values) {
    runner *r = runner_of(t);
    call *c = r->call;
    if (r != &c->caller) return;
    t->place = site;
    int count = count_values(site);
    size_t bytes = sizeof(message) + count * sizeof *values;
    if (c->log_bytes + bytes > c->log_room) {
        if (c->log_bytes && !consult_host(r)) unwind(r, INTERRUPTED);
        char *log = realloc(c->log, LOG_BYTES + bytes);
        if (!log) fail_for_memory(r, NULL, LOG_BYTES + bytes);
        c->log = log;
        c->log_room = LOG_BYTES + bytes;
    }
    message *m = (message *)(c->log + c->log_bytes);
    m->site = site;
    m->count = count;
    for (int k = 0; k < count; k++) m->values[k] = values[k];
    c->log_bytes += bytes;
}

static void attend(adnb_thread *t) {
    runner *r = runner_of(t);
    set_attention(r, 0);
    if (r->job && is_stopped(r->job)) unwind(r, CANCELLED);
    if (r == &r->call->caller && !consult_host(r)) unwind(r, INTERRUPTED);
}

static void call_python(adnb_thread *t, const char *site, const char *leaves, const adnb_word *operands) {
    runner *r = runner_of(t);
    t->place = site;
    r->call->waiting = &(python_call){site, leaves, operands};
    bool returned = consult_host(r);
    r->call->waiting = NULL;
    if (!returned) unwind(r, INTERRUPTED);
}

static const adnb_services services = {
    .fail = fail,
    .print = print,
    .attend = attend,
    .allocate = allocate,
    .release = release,
    .open_tape = open_tape,
    .close_tape = close_tape,
    .grow = grow,
    .parallel_for = parallel_for,
    .fail_again = fail_again,
    .held = held_by_call,
    .algebra = algebra,
    .call_python = call_python,
};

bool prepare_runner(runner *r, int number) {
    memset(r, 0, sizeof *r);
    if (!(r->public.arena = aligned_alloc(CACHE_LINE, ARENA_BYTES))) return false;
    r->public.arena_end = r->public.arena + ARENA_BYTES;
    r->public.services = &services;
    r->public.number = number;
    r->open_tape = &r->no_tape;
    return true;
}

void join_call(runner *r, call *c) {
    r->call = c;
    r->public.thread_work = settings.thread_work;
    r->public.tape_budget = settings.memory_limit / 4;
}

/* Runs in the child of a fork. Only the forking thread exists there, so other threads' calls are abandoned. */
static void start_child(void) {
    unlock_cache();
    forget_pool();
    forget_ticker();
    forget_blas_holders();
    adnb_forget_settings();
    for (call *c = all_calls; c; c = c->next) c->state = IDLE;
}

static void watch_for_forks(void) { pthread_atfork(lock_cache, unlock_cache, start_child); }

static call *new_call(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    call *c = aligned_alloc(CACHE_LINE, sizeof *c);
    if (!c) return NULL;
    memset(c, 0, sizeof *c);
    if (!prepare_runner(&c->caller, 0)) {
        free(c);
        return NULL;
    }
    c->next = all_calls;
    all_calls = c;
    return c;
}

/* The state for one call, or NULL. This and `return_call` are not thread-safe: the host holds a lock. */
call *take_call(void) {
    read_settings();
    call *c = unused_calls;
    if (!c) return new_call();
    unused_calls = c->next_unused;
    return c;
}

void return_call(call *c) {
    c->next_unused = unused_calls;
    unused_calls = c;
}

typedef struct {
    adnb_function *function;
    adnb_word *words;
} invocation;

static void invoke(runner *r, void *argument) {
    invocation *i = argument;
    i->function(&r->public, i->words);
}

/* Afterwards the log may still hold messages, and the caller's `failure` says what went wrong.
   A `capped` call runs out of memory at the tape budget. */
outcome run_call(call *c, adnb_function *function, adnb_word *words, bool recursive, bool capped) {
    runner *r = &c->caller;
    join_call(r, c);
    r->public.place = NULL, r->public.depth = 0;
    c->recursive = recursive;
    atomic_store_explicit(&c->block_bytes, 0, memory_order_relaxed);
    c->most_bytes = capped ? (size_t)r->public.tape_budget : SIZE_MAX;
    c->state = RUNNING;
    start_ticker();
    outcome result = attempt_with_room(r, invoke, &(invocation){function, words});
    settle_blocks(c, result == SUCCEEDED);
    trim_tapes(r);
    let_go_of_blas(c);
    atomic_store_explicit(&c->state, JUST_ENDED, memory_order_relaxed);
    return result;
}
