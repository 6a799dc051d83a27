/* The contract between generated code and the runtime. It stands at the top of every generated file, so it includes
   nothing. Generated code reaches the runtime only through `adnb_thread`, and exports only `adnb_exported` and
   `adnb_skipped`. The second, if it is there, is an array of strings that ends with an empty one. Each other is 0 until
   a loop skips its fast version, and then JSON like a `site`, with a "reason". */
typedef __INT64_TYPE__ adnb_int;

/* A scalar is one word: ints and bools in `i`, floats of either width in `f`.
   A buffer of rank r is 2 + 2r words: data, owner, shape[r], strides[r]. Strides count elements.
   In memory, a bool is one byte and an element that is itself a buffer is those same words. */
typedef union {
    adnb_int i;
    double f;
    void *p;
} adnb_word;

/* The owner of a buffer: the head of a heap block. Memory that the caller lends, and the arena, have none (0).
   Generated code adds references itself, atomically, and drops them with `release`. */
typedef struct {
    adnb_int references;
} adnb_block;

/* A stack of saved values. `grow` may move it; nothing points into it. */
typedef struct {
    char *top, *end;
} adnb_tape;

typedef struct adnb_thread adnb_thread;

/* `words` holds the arguments, which are borrowed and left unchanged, and then room for the results, which the caller
   comes to own. A function that fails does not return. */
typedef void adnb_function(adnb_thread *t, adnb_word *words);

/* A loop whose iterations are independent. */
typedef struct {
    /* Runs iterations [begin, end). `sums` holds the words of each shared sum, one buffer after another: the buffer
       itself, or a C-contiguous copy that is private to this chunk. It only adds to them, and sets all of `partials`. */
    void (*run)(adnb_thread *t, const void *captured, adnb_int begin, adnb_int end, const adnb_word *sums,
                adnb_word *partials);
    /* Two letters for each shared sum: its element (d, f: floats of 64 and 32 bits; l, i: ints), then '0' + its rank. */
    const char *sums;
    /* A letter for each partial result, saying how the chunks' values combine: + < > are the sum, minimum and maximum of
       floats (a NaN is passed on), and s l g those of ints (the sum wraps). */
    const char *partials;
    /* Iterations that are fewer than 8 apart may add to one cell, so neighbouring chunks never run together. */
    int banded;
    /* It must run as one chunk, on the calling thread. */
    int serial;
    /* Unless this is 0, a long chunk adds to its shared sums in blocks, so that rounding errors do not grow with its
       length. A block has at least ADNB_BLOCK iterations, and this many times the work of starting and merging it. */
    int block_work;
} adnb_kernel;

enum { ADNB_BLOCK = 16 };
#define ADNB_IS_ONE_BLOCK(block_work, count, work, setup) ((count) <= ADNB_BLOCK || (work) <= (block_work) * (setup))

typedef struct {
    /* `site` is JSON: {"error": "IndexError", "text": "index {0} is ...", "values": "ii", "definition": "f", "node": 7}.
       `text` is for str.format, and `values` has a letter for each word: i, b, d (float64) or f (float32).
       Inlined code adds "callers", a list of [definition, node], outermost first.
       Unwinds to the nearest `parallel_for`, or else ends the call, whose blocks and tapes are then freed. */
    void (*fail)(adnb_thread *t, const char *site, const adnb_word *values) __attribute__((noreturn));
    /* Writes `text`, formatted likewise, to sys.stdout. Only the calling thread prints. */
    void (*print)(adnb_thread *t, const char *site, const adnb_word *values);
    /* Called when `attention` is set. Does not return if the call was interrupted, or another chunk has failed. */
    void (*attend)(adnb_thread *t);

    /* A block with one reference, for the product of `shape` elements of `element_bytes`, which start at `*data`,
       aligned to 64. Fails with MemoryError at `site` (which has no "error" or "text") on overflow or exhaustion. */
    adnb_block *(*allocate)(adnb_thread *t, const char *site, int rank, const adnb_int *shape, adnb_int element_bytes,
                            int flags, void **data);
    /* Drops a reference to a block that is not 0. Any thread of the call may. */
    void (*release)(adnb_thread *t, adnb_block *block);

    /* Tapes are opened and closed in last-in, first-out order on each thread, and their memory is reused. */
    adnb_tape *(*open_tape)(adnb_thread *t);
    void (*close_tape)(adnb_thread *t, adnb_tape *tape);
    /* Makes room for `bytes` more above `top`, or fails with MemoryError. */
    void (*grow)(adnb_thread *t, adnb_tape *tape, adnb_int bytes);

    /* Runs a kernel over [0, count), count >= 1, in chunks that threads claim. `work` estimates the nanoseconds that all
       of it takes on one core, and `setup` what each further chunk costs besides copying `sums`. The chunks depend
       only on these arguments and the thread count, and their sums and partials are combined in order; inside
       another `parallel_for` there is one chunk. Returns 1, or 0 if a chunk called `fail`: the caller then runs the loop
       serially to find the first iteration's error, and calls `fail_again` should that find none.
       MemoryError, RecursionError and interrupts end the call at once instead. */
    int (*parallel_for)(adnb_thread *t, const adnb_kernel *kernel, const void *captured, adnb_int count, double work,
                  double setup, const adnb_word *sums, adnb_word *partials);
    void (*fail_again)(adnb_thread *t) __attribute__((noreturn));

    /* The bytes of the call's blocks, and of what is on this thread's tapes. */
    adnb_int (*held)(adnb_thread *t);

    /* Linear algebra on floats of `bits`. `operands` holds the words of one buffer after another, with any strides.
       Returns 0 if a factorisation failed, else 1. */
    int (*algebra)(adnb_thread *t, int routine, int bits, const adnb_word *operands);

    /* Calls the Python function that `site` names: see python_calls.py. Only the calling thread may. `leaves` has two
       letters for each operand, like `adnb_kernel.sums`, with ? for bools and a rank of -1 for a scalar. An exception
       ends the call. */
    void (*call_python)(adnb_thread *t, const char *site, const char *leaves, const adnb_word *operands);
} adnb_services;

/* The routines of `algebra`. Each updates its first operand, a matrix that overlaps none of the others. */
enum {
    ADNB_MULTIPLY_ADD,      /* (c, a, b): c += a b. Only here may `c` reach one cell twice, by a stride of 0. */
    ADNB_MULTIPLY_SUBTRACT, /* (c, a, b): c -= a b, likewise. */
    ADNB_SOLVE_LOWER,       /* (b, t): b = inverse(t) b, reading only the lower triangle of `t`. */
    ADNB_SOLVE_UPPER,       /* (b, t): the same with the upper one. */
    ADNB_CHOLESKY,          /* (a): its lower factor, from its lower triangle, with zeros above; all NaN on failure. */
    ADNB_FACTOR,            /* (a, pivots): P a = L U, packed; step k swaps rows k and pivots[k], a vector of int64.
                               All NaN if a pivot is 0. */
    ADNB_SOLVE,             /* (b, factors, pivots): b = inverse(a) b. */
    ADNB_SOLVE_TRANSPOSED,  /* (b, factors, pivots): b = inverse(transpose(a)) b. */
    ADNB_MULTIPLY,          /* (c, a, b): c = a b, whatever `c` held. */
};

/* Flags of `allocate`. Under ADNB_REFERENCES the elements are buffers, whose owners are released with the block. */
enum { ADNB_ZEROED = 1, ADNB_REFERENCES = 2 };

/* A call or a loop that is running. Only `find_nan` sets a loop's `index`, which counts from 0, and its `variable`. */
typedef struct {
    const char *site;
    adnb_int index, variable;
} adnb_scope;
enum { ADNB_SCOPES = 64 };

struct adnb_thread {
    const adnb_services *services;
    /* Set from outside about every 50 ms while a call runs. Loops test it, and call `attend`. */
    volatile int attention;
    /* Scratch that lives for one block of code is cut from here, in multiples of 64 bytes; the block resets `arena` when
       it ends. What does not fit goes to `allocate`. */
    char *arena, *arena_end;
    /* A recursive function fails with RecursionError when its frame lies below this. */
    char *stack_limit;
    /* `parallel_for` keeps work below this many nanoseconds on one thread, so a kernel that cannot fail is called directly. */
    double thread_work;
    /* The bytes that tapes may hold before loops recompute instead, unless the transform was given its own figure. */
    adnb_int tape_budget;
    /* The site that an interrupt is reported at. It is set just before `attend`, `parallel_for` and `algebra`. */
    const char *place;
    /* 0 for the calling thread, and another number for each worker. */
    int number;
    /* The sites of the calls of other artefacts that have not returned, outermost first, for a traceback. The last
       entry is shared by all deeper ones. Code that may reach a recursion notes none, since its calls may be tiny.
       A build for a tool notes every call, and its loops too. */
    adnb_int depth;
    adnb_scope scopes[ADNB_SCOPES];
};

/* What one thread has counted at a probe. It fills a cache line. */
typedef struct {
    adnb_int iterations, bytes, unused[6];
} adnb_counts;

/* A step of a build for `profile`. Its `site` is described in compiler/backend/tools/profiling.py. */
typedef struct adnb_probe {
    const char *site;
    adnb_counts *counts; /* By the number of the thread, or 0 until it is enlisted. */
    struct adnb_probe *next;
} adnb_probe;

/* A tagged float64 is a NaN. After its sign come 16 bits of a mark, and then a digit. Both survive in a float32. */
enum { ADNB_MARK_SHIFT = 47, ADNB_MARK_MASK = 0xffff, ADNB_DIGIT_BITS = 18 };
enum { ADNB_MARK_NAN = 0xfff9, ADNB_MARK_INFINITY, ADNB_MARK_MINUS_INFINITY };

/* The services of builds for a tool, whose address is in `adnb_bound`. See native/nans.c and native/profiler.c. */
typedef struct {
    /* A result that is not finite, with the tag of the operand that passed it on, or else with a new one. */
    double (*tag)(adnb_thread *t, const char *site, double result, int count, const double *operands);
    /* These stand around a routine that knows of no tags. Its operands are as for `call_python`. */
    void (*untag_operands)(adnb_thread *t, const char *leaves, const adnb_word *operands);
    void (*tag_outputs)(adnb_thread *t, const char *site, const char *leaves, const adnb_word *operands, int outputs);
    adnb_counts *(*enlist)(adnb_thread *t, adnb_probe *probe);
} adnb_tools;

typedef struct adnb_artefact {
    /* The function; for a callee in reverse mode, its forward half and then its backward half. */
    adnb_function *functions[2];
    /* The loader fills this in, in the order of `Translation.links`. */
    const struct adnb_artefact **links;
} adnb_artefact;
