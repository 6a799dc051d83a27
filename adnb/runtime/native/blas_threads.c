/* Holds BLAS to one thread. Its own setting is one for the whole process, so that is held from a call's first use of
   BLAS to that call's end, and the last of the running calls puts the user's back. OpenMP has a setting for each thread,
   which is held around each routine. */
#include "algebra.h"
#include "exported.h"

#include <pthread.h>

bool blas_can_be_held;
static int (*get_threads)(void);
static void (*set_threads)(int);
static const int *is_obeyed;
static int (*get_team)(void);
static void (*set_team)(int);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holders, users_threads;

/* If `obeyed` is given, the process's setting is changed only while that is nonzero. */
void adnb_control_blas(void *get, void *set, const int *obeyed) {
    get_threads = get;
    set_threads = set;
    is_obeyed = obeyed;
    blas_can_be_held = true;
}

void adnb_control_openmp(void *get, void *set) {
    set_team = set;
    get_team = get;
}

/* Returns the size of this thread's team, for `rejoin_team`. */
int leave_team(void) {
    int size = get_team ? get_team() : 1;
    if (size != 1) set_team(1);
    return size;
}

void rejoin_team(int size) {
    if (size != 1) set_team(size);
}

void hold_blas(call *c) {
    if (c->holds_blas || !blas_can_be_held || (is_obeyed && !*is_obeyed)) return;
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
