/* A timer thread that sets `attention` in running calls, so that they notice Ctrl-C. It ends when adnb is idle. */
#include "runtime.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

enum { TICK_NANOSECONDS = 50 * 1000 * 1000, IDLE_TICKS = 40 };

static atomic_bool ticking;

/* Whether any call ran since the last tick. */
static bool tick(void) {
    bool busy = false;
    for (call *c = all_calls; c; c = c->next) {
        call_state state = JUST_ENDED;
        atomic_compare_exchange_strong(&c->state, &state, IDLE);
        if (state == RUNNING) set_attention(&c->caller, 1);
        busy |= state != IDLE;
    }
    return busy;
}

static void *keep_ticking(void *unused) {
    do {
        for (int idle = 0; idle < IDLE_TICKS; idle = tick() ? 0 : idle + 1)
            nanosleep(&(struct timespec){.tv_nsec = TICK_NANOSECONDS}, NULL);
        empty_cache();
        ticking = false;
        /* It checks once more, because a call that just began may have seen `ticking` set and started no ticker. */
    } while (tick() && !atomic_exchange(&ticking, true));
    return unused;
}

void start_ticker(void) {
    if (!ticking && !atomic_exchange(&ticking, true) && !start_thread(keep_ticking, NULL, 0)) ticking = false;
}

void forget_ticker(void) { ticking = false; }

/* Starts a thread with all signals blocked, because a signal must reach Python's main thread to interrupt it. */
bool start_thread(void *(*body)(void *), void *argument, size_t stack_bytes) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (stack_bytes) pthread_attr_setstacksize(&attributes, stack_bytes);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}
