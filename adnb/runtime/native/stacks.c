/* A separate, large stack for recursive code, so that the depth allowed does not depend on the thread's own stack. */
#include "runtime.h"

#include <stdlib.h>
#include <sys/mman.h>

/* musl has no `makecontext`, and macOS has deprecated it. There a thread runs on the stack while the caller waits. */
#if defined(__GLIBC__) && !defined(ADNB_PORTABLE)
#define HAS_CONTEXTS
#include <ucontext.h>
#else
#include <pthread.h>
#endif

#define LEAST_BYTES (96 * MEGABYTE)
#define MOST_BYTES (256 * MEGABYTE)
/* Spare room below the stack limit, for the frame that detects the overflow and for the functions that it calls. */
#define MARGIN (8 * MEGABYTE)
#define GUARD (64 * KILOBYTE)

struct deep_stack {
    char *memory;
    size_t bytes;
#ifdef HAS_CONTEXTS
    ucontext_t home, away;
#else
    pthread_mutex_t lock;
    pthread_cond_t turned;
    bool is_away;
#endif
    task *run;
    void *argument;
    outcome outcome;
    bool in_use, host_agrees;
};

static deep_stack *new_stack(void) {
    /* All the stacks share a quarter of the memory limit, because a runaway recursion fills every one of them. */
    size_t bytes = settings.memory_limit / 4 / settings.threads / MEGABYTE * MEGABYTE;
    bytes = bytes < LEAST_BYTES ? LEAST_BYTES : bytes > MOST_BYTES ? MOST_BYTES : bytes;
    deep_stack *s = calloc(1, sizeof *s);
    if (!s) return NULL;
    s->bytes = bytes;
    s->memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (s->memory == MAP_FAILED) {
        free(s);
        return NULL;
    }
    mprotect(s->memory, GUARD, PROT_NONE);
    return s;
}

#ifdef HAS_CONTEXTS
/* The argument of the function that starts on the new stack, because `makecontext` cannot pass a pointer. */
static _Thread_local runner *arriving;

static void arrive(void) {
    runner *r = arriving;
    deep_stack *s = r->deep_stack;
    s->outcome = attempt(r, s->run, s->argument);
    s->in_use = false;
}

static void run_away(runner *r, deep_stack *s) {
    getcontext(&s->away);
    s->away.uc_stack.ss_sp = s->memory;
    s->away.uc_stack.ss_size = s->bytes;
    s->away.uc_link = &s->home;
    makecontext(&s->away, arrive, 0);
    arriving = r;
    s->in_use = true;
    for (swapcontext(&s->home, &s->away); s->in_use; swapcontext(&s->home, &s->away))
        s->host_agrees = r->call->consult(r->call);
}

static void visit_home(deep_stack *s) { swapcontext(&s->away, &s->home); }
#else
/* With the lock held: lets the other side run, until it hands back or ends. */
static void hand_over(deep_stack *s, bool away) {
    s->is_away = away;
    pthread_cond_signal(&s->turned);
    while (s->in_use && s->is_away == away) pthread_cond_wait(&s->turned, &s->lock);
}

static void visit_home(deep_stack *s) { hand_over(s, false); }

static void *arrive(void *arriving) {
    runner *r = arriving;
    deep_stack *s = r->deep_stack;
    pthread_mutex_lock(&s->lock);
    s->outcome = attempt(r, s->run, s->argument);
    s->in_use = false;
    visit_home(s);
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

static void run_away(runner *r, deep_stack *s) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, s->memory + GUARD, s->bytes - GUARD);
    pthread_mutex_init(&s->lock, NULL);
    pthread_cond_init(&s->turned, NULL);
    pthread_mutex_lock(&s->lock);
    pthread_t thread;
    bool started = s->in_use = pthread_create(&thread, &attributes, arrive, r) == 0;
    for (hand_over(s, true); s->in_use; hand_over(s, true)) s->host_agrees = r->call->consult(r->call);
    pthread_mutex_unlock(&s->lock);
    if (started)
        pthread_join(thread, NULL);
    else
        s->outcome = note_lack_of_memory(r, NULL, s->bytes);
    pthread_cond_destroy(&s->turned);
    pthread_mutex_destroy(&s->lock);
    pthread_attr_destroy(&attributes);
}
#endif

/* As `attempt`, on a stack that is deep enough for the runner's call. */
outcome attempt_with_room(runner *r, task *run, void *argument) {
    if (!r->call->recursive || r->public.stack_limit) return attempt(r, run, argument);
    if (!r->deep_stack && !(r->deep_stack = new_stack())) return note_lack_of_memory(r, NULL, LEAST_BYTES);
    deep_stack *s = r->deep_stack;
    s->run = run;
    s->argument = argument;
    r->public.stack_limit = s->memory + MARGIN;
    run_away(r, s);
    r->public.stack_limit = NULL;
    if (s->outcome != SUCCEEDED) madvise(s->memory, s->bytes, MADV_DONTNEED);
    return s->outcome;
}

/* Python measures its recursion against the bounds of the thread's own stack, so it is only ever entered there. */
bool consult_host(runner *r) {
    deep_stack *s = r->deep_stack;
    if (!s || !s->in_use) return r->call->consult(r->call);
    visit_home(s);
    return s->host_agrees;
}
