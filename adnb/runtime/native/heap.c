/* Heap blocks: counted references, a ledger of those that a call holds, and a cache of freed ones.
   Without the cache, each call would fault in the pages of its arrays anew. */
#include "runtime.h"

#include <pthread.h>
#include <sched.h>

struct block {
    _Alignas(CACHE_LINE) adnb_block public;
    ledger *ledger; /* NULL once the block has outlived its call. */
    block *next, **link;
    size_t bytes;
    /* Under ADNB_REFERENCES, the buffers that it holds. */
    adnb_word *buffers;
    size_t buffer_count, buffer_words;
};

enum { CLASSES = 256 };

/* Large arrays start at different places in a page, so that a loop over several has no cache-set conflicts. */
#define STAGGERED_FROM (64 * KILOBYTE)
#define STAGGER (4 * KILOBYTE)

static struct {
    pthread_mutex_t lock;
    block *freed[CLASSES];
    size_t bytes;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

void lock_cache(void) { pthread_mutex_lock(&cache.lock); }
void unlock_cache(void) { pthread_mutex_unlock(&cache.lock); }

/* Four sizes to each power of two, so that at most a fifth of a block is wasted. */
static int class_shift(size_t bytes) { return 61 - __builtin_clzll(bytes - 1); }
static int class_of(size_t bytes) { return 4 * class_shift(bytes) + (((bytes - 1) >> class_shift(bytes)) & 3); }
static size_t rounded_to_class(size_t bytes) { return (((bytes - 1) >> class_shift(bytes)) + 1) << class_shift(bytes); }

static void empty_locked_cache(void) {
    for (int class = 0; class < CLASSES; class++)
        for (block *b; (b = cache.freed[class]);) {
            cache.freed[class] = b->next;
            surrender(b, b->bytes);
        }
    cache.bytes = 0;
}

void empty_cache(void) {
    lock_cache();
    empty_locked_cache();
    unlock_cache();
}

static block *reuse(runner *r, size_t bytes) {
    int class = class_of(bytes);
    block *b = class < SPARE_CLASSES ? r->spares[class] : NULL;
    if (b) {
        r->spares[class] = NULL;
        return b;
    }
    lock_cache();
    if ((b = cache.freed[class])) {
        cache.freed[class] = b->next;
        cache.bytes -= b->bytes;
    }
    unlock_cache();
    return b;
}

/* A thread keeps one small block of each size to itself, since a loop tends to ask for it again at once. */
static void recycle(runner *r, block *b) {
    int class = class_of(b->bytes);
    if (r && class < SPARE_CLASSES && !r->spares[class]) {
        r->spares[class] = b;
    } else if (b->bytes != rounded_to_class(b->bytes) || b->bytes > settings.kept_bytes) {
        surrender(b, b->bytes);
    } else {
        lock_cache();
        /* A full cache is emptied, so that blocks of sizes that are no longer used do not occupy it for ever. */
        if (cache.bytes + b->bytes > settings.kept_bytes) empty_locked_cache();
        b->next = cache.freed[class];
        cache.freed[class] = b;
        cache.bytes += b->bytes;
        unlock_cache();
    }
}

static void lock_ledger(ledger *l) {
    while (atomic_exchange_explicit(&l->locked, true, memory_order_acquire)) sched_yield();
}

static void unlock_ledger(ledger *l) { atomic_store_explicit(&l->locked, false, memory_order_release); }

static void enter_in_ledger(ledger *l, block *b) {
    lock_ledger(l);
    b->ledger = l;
    b->link = &l->first;
    if ((b->next = l->first)) b->next->link = &b->next;
    l->first = b;
    unlock_ledger(l);
}

static void strike_from_ledger(block *b) {
    lock_ledger(b->ledger);
    if ((*b->link = b->next)) b->next->link = b->link;
    unlock_ledger(b->ledger);
}

static size_t payload_bytes(runner *r, const char *site, int rank, const adnb_int *shape, adnb_int element_bytes) {
    /* A float cannot overflow, and is exact for any size that could be granted. */
    double bytes = element_bytes;
    for (int axis = 0; axis < rank; axis++) bytes = shape[axis] ? bytes * (uint64_t)shape[axis] : 0;
    if (bytes > settings.memory_limit) fail_for_memory(r, site, bytes);
    return bytes;
}

static size_t next_stagger(void) {
    static atomic_size_t turn;
    return atomic_fetch_add_explicit(&turn, 17 * CACHE_LINE, memory_order_relaxed) % STAGGER;
}

adnb_block *allocate(adnb_thread *t, const char *site, int rank, const adnb_int *shape, adnb_int element_bytes,
                     int flags, void **data) {
    runner *r = runner_of(t);
    size_t payload = payload_bytes(r, site, rank, shape, element_bytes);
    bool staggered = payload >= STAGGERED_FROM;
    size_t bytes = sizeof(block) + payload + (staggered ? STAGGER : 0);
    if (r->call->block_bytes + bytes > r->call->most_bytes) fail_for_memory(r, site, payload);
    block *b = NULL;
    if (bytes <= settings.kept_bytes) b = reuse(r, bytes = rounded_to_class(bytes));
    bool zeroed = !b && comes_zeroed(bytes);
    if (!b && !(b = obtain(bytes))) fail_for_memory(r, site, payload);

    *data = (char *)(b + 1) + (staggered ? next_stagger() : 0);
    b->public.references = 1;
    b->bytes = bytes;
    atomic_fetch_add_explicit(&r->call->block_bytes, bytes, memory_order_relaxed);
    b->buffers = *data;
    b->buffer_count = flags & ADNB_REFERENCES ? payload / element_bytes : 0;
    b->buffer_words = element_bytes / sizeof(adnb_word);
    enter_in_ledger(&r->call->ledgers[r->public.number % LEDGERS], b);
    if (flags & (ADNB_ZEROED | ADNB_REFERENCES) && !zeroed) clear(r, *data, payload);
    return &b->public;
}

/* `t` is NULL for a block that has outlived its call. */
void release(adnb_thread *t, adnb_block *owner) {
    /* No other thread can reach a block whose only reference is ours, and a locked instruction is slow. */
    bool is_last = __atomic_load_n(&owner->references, __ATOMIC_ACQUIRE) == 1;
    if (!is_last && __atomic_sub_fetch(&owner->references, 1, __ATOMIC_ACQ_REL)) return;
    block *b = (block *)owner;
    for (size_t k = 0; k < b->buffer_count; k++) {
        adnb_block *inner = b->buffers[k * b->buffer_words + OWNER].p;
        if (inner) release(t, inner);
    }
    if (b->ledger) {
        strike_from_ledger(b);
        atomic_fetch_sub_explicit(&runner_of(t)->call->block_bytes, b->bytes, memory_order_relaxed);
    }
    recycle(runner_of(t), b);
}

/* At the end of a call, what is still alive either belongs to its results, or was leaked by a failure. */
void settle_blocks(call *c, bool keep) {
    for (ledger *l = c->ledgers; l < c->ledgers + LEDGERS; l++)
        for (block *b; (b = l->first);) {
            l->first = b->next;
            b->ledger = NULL;
            if (!keep) recycle(&c->caller, b);
        }
}
