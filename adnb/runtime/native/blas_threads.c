/* Holds BLAS to one thread from a call's first use of it to that call's end. The setting is one for the whole
   process, so the last of the running calls puts the user's back. */
#include "algebra.h"
#include "exported.h"

#include <pthread.h>

bool blas_can_be_held;
static int (*get_threads)(void);
static void (*set_threads)(int);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holders, users_threads;

void adnb_control_blas(void *get, void *set) {
    get_threads = get;
    set_threads = set;
    blas_can_be_held = true;
}

void hold_blas(call *c) {
    if (c->holds_blas || !blas_can_be_held) return;
    pthread_mutex_lock(&lock);
    if (!c->holds_blas && holders++ == 0 && (users_threads = get_threads()) != 1) set_threads(1);
    c->holds_blas = true;
    pthread_mutex_unlock(&lock);
}

void let_go_of_blas(call *c) {
    if (!c->holds_blas) return;
    pthread_mutex_lock(&lock);
    if (--holders == 0 && users_threads != 1) set_threads(users_threads);
    c->holds_blas = false;
    pthread_mutex_unlock(&lock);
}

/* In the child of a fork, where the calls that held it are gone. */
void forget_blas_holders(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (call *c = all_calls; c; c = c->next) let_go_of_blas(c);
}
