/* What the files of the service `algebra` share. Small matrices take plain loops. Larger ones take tiles or BLAS,
   which is held to one thread while our own pool shares out the work: two pools would each spin on the cores that the
   other needs. */
#ifndef ADNB_ALGEBRA_H
#define ADNB_ALGEBRA_H

#include "runtime.h"

#include <limits.h>

typedef struct {
    char *data;
    adnb_int rows, columns;
    adnb_int down, across; /* The strides, in elements. */
    int bytes;             /* Of an element. */
} matrix;

/* Which part of a square matrix a solve reads. Under UNIT_LOWER the diagonal counts as ones. */
typedef enum { LOWER, UPPER, UNIT_LOWER, UNIT_UPPER } triangle;
/* Cells of a matrix, by where they lie from its diagonal. */
typedef enum { ON_AND_BELOW, ON_AND_ABOVE, ALL_CELLS } region;

typedef struct {
    adnb_int *data, step;
} pivots;

static inline bool is_upper(triangle part) { return part & UPPER; }
static inline bool is_unit(triangle part) { return part & UNIT_LOWER; }
static inline adnb_int *pivot(pivots p, adnb_int k) { return p.data + k * p.step; }

static inline matrix transposed(matrix m) { return (matrix){m.data, m.columns, m.rows, m.across, m.down, m.bytes}; }

static inline matrix some_rows(matrix m, adnb_int begin, adnb_int end) {
    return (matrix){m.data + begin * m.down * m.bytes, end - begin, m.columns, m.down, m.across, m.bytes};
}

static inline matrix some_columns(matrix m, adnb_int begin, adnb_int end) {
    return transposed(some_rows(transposed(m), begin, end));
}

/* c += sign a b. One that `replaces` takes `c` for zeros, and does not read it. */
typedef struct {
    matrix c, a, b;
    double sign;
    bool replaces;
} product;

static inline product transposed_product(product p) {
    return (product){transposed(p.c), transposed(p.b), transposed(p.a), p.sign, p.replaces};
}

static inline product product_of_rows(product p, adnb_int begin, adnb_int end) {
    return (product){some_rows(p.c, begin, end), some_rows(p.a, begin, end), p.b, p.sign, p.replaces};
}

static inline product product_of_columns(product p, adnb_int begin, adnb_int end) {
    return transposed_product(product_of_rows(transposed_product(p), begin, end));
}

/* Some of the terms of each cell's sum. Those after the first add to what it left. */
static inline product product_of_terms(product p, adnb_int begin, adnb_int end) {
    return (product){p.c, some_columns(p.a, begin, end), some_rows(p.b, begin, end), p.sign, p.replaces && begin == 0};
}

/* A matrix cut after the same number of rows and of columns. */
typedef struct {
    matrix first, above, below, last;
} quarters;

static inline quarters cut_at(matrix m, adnb_int at) {
    matrix top = some_rows(m, 0, at), bottom = some_rows(m, at, m.rows);
    return (quarters){some_columns(top, 0, at), some_columns(top, at, m.columns), some_columns(bottom, 0, at),
                      some_columns(bottom, at, m.columns)};
}

/* About half of a length above 8, in whole vectors. */
static inline adnb_int half_of(adnb_int length) { return (length / 2 + 7) & ~(adnb_int)7; }

/* loops.c: for any size and strides. */
typedef struct {
    void (*multiply)(const matrix *c, const matrix *a, const matrix *b, double sign);
    void (*solve)(const matrix *b, const matrix *t, triangle);
    bool (*cholesky)(const matrix *);
    bool (*factor)(const matrix *, pivots);
    void (*swap_rows)(const matrix *, pivots, adnb_int count, bool backwards);
    void (*copy)(const matrix *to, const matrix *from);
    void (*add)(const matrix *to, const matrix *from);
    void (*mirror_lower)(const matrix *);
    /* Sets the cells that lie `from` or more places to the right of the diagonal. */
    void (*fill)(const matrix *, adnb_int from, double value);
    bool (*is_finite)(const matrix *, region);
} plain_loops;
extern const plain_loops loops_32, loops_64;

static inline const plain_loops *loops_for(matrix m) { return m.bytes == sizeof(float) ? &loops_32 : &loops_64; }

/* blas.c: each is one call on one thread. The matrices are not empty, and `suits_blas` holds of them. */
extern atomic_bool blas_is_loaded;
bool suits_blas(matrix);
bool is_by_columns(matrix);
void blas_multiply(matrix c, matrix a, matrix b, double sign);
void blas_solve(matrix b, matrix t, triangle);
bool blas_cholesky(matrix);
/* For a matrix by columns with at most PANEL of them, and at least as many rows. */
enum { PANEL = 64 };
bool blas_factor(matrix, pivots);

/* tiles.c: on one thread, for matrices like those of blas.c. False means that it leaves the product to BLAS. */
bool multiply_by_tiles(const product *);

/* blas_threads.c */
extern bool blas_can_be_held;
void hold_blas(call *);
int leave_team(void);
void rejoin_team(int size);

/* blocked.c: on the pool, for matrices like those of blas.c. */
void multiply_on_pool(runner *, product);
/* c += sign a transpose(a), on and below the diagonal. What lies above is left in any state. */
void square_on_pool(runner *, matrix c, matrix a, double sign);
void solve_on_pool(runner *, matrix b, matrix t, triangle);
bool cholesky_on_pool(runner *, matrix);
bool factor_on_pool(runner *, matrix, pivots);

#endif
