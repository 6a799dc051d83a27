/* What the runtime's own files share. Nothing here uses Python: bridge.h declares the files that do. */
#ifndef ADNB_RUNTIME_H
#define ADNB_RUNTIME_H

#include <setjmp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../abi.h"

/* Spelled as in abi.h, since clang takes `_Noreturn` for another type of function. */
#define NO_RETURN __attribute__((noreturn))
#define KILOBYTE ((size_t)1 << 10)
#define MEGABYTE ((size_t)1 << 20)

enum { CACHE_LINE = 64, MOST_THREADS = 256, MOST_RANK = 64, MOST_VALUES = 64, SPARE_CLASSES = 56, LEDGERS = 16 };

/* Positions among the words of a buffer. The strides follow the shape. */
enum { DATA, OWNER, SHAPE };

typedef struct block block;
typedef struct call call;
typedef struct job job;
typedef struct deep_stack deep_stack;

typedef enum {
    SUCCEEDED,
    FAILED,        /* Generated code called `fail`. A `parallel_for` catches only this outcome. */
    EXHAUSTED,     /* It called `fail` with a RecursionError or a MemoryError. */
    OUT_OF_MEMORY, /* The runtime refused an allocation, whose bytes are the failure's one value. */
    CANCELLED,     /* Another chunk failed. */
    INTERRUPTED,   /* Python has an exception waiting. */
} outcome;

typedef struct {
    outcome outcome;
    const char *site;
    int count;
    adnb_word values[MOST_VALUES];
} failure;

/* A thread's tapes form a linked list. A closed tape keeps its memory, for reuse. */
typedef struct tape {
    adnb_tape public;
    char *base;
    struct tape *outer, *inner;
} tape;

/* A list of a call's live blocks, to free them after a failure. A call has several, so threads seldom share a lock. */
typedef struct {
    _Alignas(CACHE_LINE) atomic_bool locked;
    block *first;
} ledger;

/* A thread that runs generated code: a caller, or a worker of the pool. */
typedef struct {
    _Alignas(CACHE_LINE) adnb_thread public;
    call *call;
    job *job; /* The outermost `parallel_for` that it is in. */
    jmp_buf *handler;
    tape no_tape, *open_tape;
    deep_stack *deep_stack;
    block *spares[SPARE_CLASSES];
    failure failure;
} runner;

/* One printed message. In a call's log, each is followed by the next. */
typedef struct {
    const char *site;
    adnb_int count;
    adnb_word values[];
} message;

/* The arguments of the service `call_python`. */
typedef struct {
    const char *site, *leaves;
    const adnb_word *operands;
} python_call;

typedef enum { IDLE, RUNNING, JUST_ENDED } call_state;

struct call {
    runner caller;
    ledger ledgers[LEDGERS];
    bool recursive;
    atomic_bool holds_blas;
    atomic_size_t block_bytes;
    size_t most_bytes; /* The limit on its blocks and tapes together. */
    char *log;
    size_t log_bytes, log_room;
    const python_call *waiting;
    /* Lets the host empty the log, make the call that is `waiting` and look for signals, on the caller's own stack.
       False means that it raised. */
    bool (*consult)(call *);
    void *host;
    _Atomic call_state state;
    call *next, *next_unused;
};

typedef void task(runner *, void *argument);

static inline runner *runner_of(adnb_thread *t) { return (runner *)t; }
static inline void set_attention(runner *r, int on) { __atomic_store_n(&r->public.attention, on, __ATOMIC_SEQ_CST); }
static inline bool has_attention(runner *r) { return __atomic_load_n(&r->public.attention, __ATOMIC_RELAXED); }

/* settings.c */
typedef struct {
    int threads;
    int vector_bytes; /* Of the registers that tiles.c may use, or 0. */
    double thread_work;
    size_t memory_limit;
    size_t kept_bytes; /* The limit on the cache of freed blocks, and separately on that of closed tapes. */
} machine_settings;
extern machine_settings settings;
void read_settings(void);
void adnb_forget_settings(void);
size_t resident_bytes(void);

/* memory.c */
void *obtain(size_t bytes);
bool comes_zeroed(size_t bytes);
void *enlarge(void *memory, size_t bytes, size_t new_bytes);
void surrender(void *memory, size_t bytes);
size_t adnb_held_bytes(void);

/* heap.c */
adnb_block *allocate(adnb_thread *, const char *site, int rank, const adnb_int *shape, adnb_int element_bytes,
                     int flags, void **data);
void release(adnb_thread *, adnb_block *);
void settle_blocks(call *, bool keep);
void empty_cache(void);
void lock_cache(void);
void unlock_cache(void);

/* tapes.c */
adnb_tape *open_tape(adnb_thread *);
void close_tape(adnb_thread *, adnb_tape *);
void grow(adnb_thread *, adnb_tape *, adnb_int bytes);
adnb_int held_by_call(adnb_thread *);
void trim_tapes(runner *);

/* failures.c */
outcome attempt(runner *, task *, void *argument);
NO_RETURN void unwind(runner *, outcome);
NO_RETURN void fail(adnb_thread *, const char *site, const adnb_word *values);
NO_RETURN void fail_again(adnb_thread *);
NO_RETURN void fail_for_memory(runner *, const char *site, double bytes);
outcome note_lack_of_memory(runner *, const char *site, double bytes);
int count_values(const char *site);

/* stacks.c */
outcome attempt_with_room(runner *, task *, void *argument);
bool consult_host(runner *);

/* calls.c */
extern call *_Atomic all_calls;
bool prepare_runner(runner *, int number);
void join_call(runner *, call *);
call *take_call(void);
void return_call(call *);
outcome run_call(call *, adnb_function *, adnb_word *words, bool recursive, bool capped);

/* ticker.c */
void start_ticker(void);
void forget_ticker(void);
bool start_thread(void *(*body)(void *), void *argument, size_t stack_bytes);

/* parallel_for.c */
int parallel_for(adnb_thread *, const adnb_kernel *, const void *captured, adnb_int count, double work, double setup,
           const adnb_word *sums, adnb_word *partials);
void clear(runner *, void *memory, size_t bytes);
void run_chunk(runner *, job *, int place);
bool is_stopped(job *);
void interrupt_job(job *);

/* sums.c */
int count_sum_words(const char *sums);
double count_sum_bytes(const char *sums, const adnb_word *buffers);
void make_private_sums(runner *, const char *sums, const adnb_word *buffers, adnb_word *copies);
enum { MERGE_SLICES = 256 };
void merge_private_sum(const char *sum, const adnb_word *buffer, const adnb_word *copy, int begin, int end);
void fold_private_sums(const char *sums, const adnb_word *buffers, const adnb_word *copies);
void free_private_sums(runner *, const char *sums, const adnb_word *copies);
void merge_partials(const char *letters, adnb_word *totals, const adnb_word *partials, double *errors);

/* nans.c */
double tag(adnb_thread *, const char *site, double result, int count, const double *operands);
void untag_operands(adnb_thread *, const char *leaves, const adnb_word *operands);
void tag_outputs(adnb_thread *, const char *site, const char *leaves, const adnb_word *operands, int outputs);

/* algebra.c */
int algebra(adnb_thread *, int routine, int bits, const adnb_word *operands);

/* blas_threads.c */
void let_go_of_blas(call *);
void forget_blas_holders(void);

/* pool.c */
enum { CHUNKS_A_THREAD = 4 };
void run_on_pool(runner *caller, job *, int chunks);
void alert_workers(job *);
void forget_pool(void);

#endif
