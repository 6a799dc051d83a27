/* The service `algebra`: chooses between plain loops and BLAS, and copies what BLAS cannot take as it lies. */
#include "algebra.h"

#include <math.h>

/* Up to these sizes plain loops were measured to be faster: multiply-adds for the first two, then orders. */
enum { SMALL_PRODUCT = 800, SMALL_SOLVE = 250, SMALL_CHOLESKY = 24, SMALL_FACTOR = 32 };
/* From these sizes on, computing half of a symmetric product repays copying it to the other half. */
enum { SYMMETRIC_ORDER = 192, SYMMETRIC_DEPTH = 96 };
enum { MATRIX_WORDS = SHAPE + 4 };

static matrix matrix_at(const adnb_word *operands, int position, int bits) {
    const adnb_word *words = operands + position * MATRIX_WORDS, *shape = words + SHAPE;
    return (matrix){words[DATA].p, shape[0].i, shape[1].i, shape[2].i, shape[3].i, bits / 8};
}

static pivots pivots_at(const adnb_word *operands, int position) {
    const adnb_word *words = operands + position * MATRIX_WORDS;
    return (pivots){words[DATA].p, words[SHAPE + 1].i};
}

/* Whether BLAS is there and can count the rows and columns of `m`. If so, it is ready for this call. */
static bool engage_blas(runner *r, matrix m) {
    if (!blas_is_loaded || m.rows > INT_MAX || m.columns > INT_MAX) return false;
    hold_blas(r->call);
    return true;
}

/* Which cells a NaN or an infinity reaches in a factorisation or a blocked solve differs from one BLAS kernel to the
   next, and some lose it. Such input takes the plain loops at any size, so that it always gives one result. */
static bool is_finite(matrix m, region part) { return loops_for(m)->is_finite(&m, part); }

/* What BLAS is given for a matrix: the matrix itself, or else scratch by columns, which has an owner. */
typedef struct {
    matrix m;
    adnb_block *owner;
} stand_in;

static stand_in scratch_like(runner *r, matrix m, int flags) {
    void *data;
    adnb_block *owner = allocate(&r->public, NULL, 2, (adnb_int[]){m.rows, m.columns}, m.bytes, flags, &data);
    return (stand_in){{data, m.rows, m.columns, 1, m.rows, m.bytes}, owner};
}

static stand_in copied_unless(runner *r, matrix m, bool (*suits)(matrix)) {
    if (suits(m)) return (stand_in){m, NULL};
    stand_in copy = scratch_like(r, m, 0);
    loops_for(m)->copy(&copy.m, &m);
    return copy;
}

static void discard(runner *r, stand_in s) {
    if (s.owner) release(&r->public, s.owner);
}

static void copy_back(runner *r, matrix m, stand_in s) {
    if (s.owner) loops_for(m)->copy(&m, &s.m);
    discard(r, s);
}

static bool is_large_square(matrix a, matrix b) {
    return a.rows >= SYMMETRIC_ORDER && a.columns >= SYMMETRIC_DEPTH && a.data == b.data && a.rows == b.columns &&
           a.down == b.across && a.across == b.down;
}

static void multiply_large(runner *r, product p) {
    matrix c = p.c;
    bool symmetric = is_large_square(p.a, p.b);
    stand_in x = copied_unless(r, p.a, suits_blas);
    stand_in z = suits_blas(c) && !symmetric ? (stand_in){c, NULL} : scratch_like(r, c, symmetric ? ADNB_ZEROED : 0);
    if (symmetric) {
        square_on_pool(r, z.m, x.m, p.sign);
        loops_for(c)->mirror_lower(&z.m);
        if (!is_by_columns(c)) z.m = transposed(z.m);
    } else {
        stand_in y = copied_unless(r, p.b, suits_blas);
        multiply_on_pool(r, (product){z.m, x.m, y.m, p.sign, p.replaces || z.owner});
        discard(r, y);
    }
    if (z.owner) (p.replaces ? loops_for(c)->copy : loops_for(c)->add)(&c, &z.m);
    discard(r, z);
    discard(r, x);
}

static void multiply(runner *r, product p) {
    /* Updating a cell costs about one more multiply-add. */
    bool is_large = p.a.columns > 0 && (p.a.columns + 1.0) * p.c.rows * p.c.columns > SMALL_PRODUCT;
    if (is_large && engage_blas(r, p.a) && engage_blas(r, p.b)) return multiply_large(r, p);
    if (p.replaces) loops_for(p.c)->fill(&p.c, -p.c.rows, 0);
    if (p.a.columns > 0) loops_for(p.c)->multiply(&p.c, &p.a, &p.b, p.sign);
}

static void solve_triangle(runner *r, matrix b, matrix t, triangle part) {
    bool is_large = 0.5 * b.rows * b.rows * b.columns > SMALL_SOLVE;
    /* BLAS solves for one column by plain substitution, which would take no longer than the search. */
    bool suits = is_large && (b.columns == 1 ||
                              (is_finite(b, ALL_CELLS) && is_finite(t, is_upper(part) ? ON_AND_ABOVE : ON_AND_BELOW)));
    if (!suits || !engage_blas(r, b)) return loops_for(b)->solve(&b, &t, part);
    stand_in x = copied_unless(r, t, suits_blas), y = copied_unless(r, b, suits_blas);
    solve_on_pool(r, y.m, x.m, part);
    copy_back(r, b, y);
    discard(r, x);
}

static void solve_factored(runner *r, matrix b, matrix factors, pivots p, bool by_transpose) {
    if (by_transpose) {
        solve_triangle(r, b, transposed(factors), LOWER);
        solve_triangle(r, b, transposed(factors), UNIT_UPPER);
        loops_for(b)->swap_rows(&b, p, b.rows, true);
    } else {
        loops_for(b)->swap_rows(&b, p, b.rows, false);
        solve_triangle(r, b, factors, UNIT_LOWER);
        solve_triangle(r, b, factors, UPPER);
    }
}

static bool fail_with_nan(matrix a) {
    loops_for(a)->fill(&a, -a.rows, NAN);
    return false;
}

static bool cholesky(runner *r, matrix a) {
    bool succeeded;
    if (a.rows > SMALL_CHOLESKY && is_finite(a, ON_AND_BELOW) && engage_blas(r, a)) {
        stand_in x = copied_unless(r, a, suits_blas);
        succeeded = cholesky_on_pool(r, x.m);
        copy_back(r, a, x);
    } else {
        succeeded = loops_for(a)->cholesky(&a);
    }
    loops_for(a)->fill(&a, 1, 0);
    return succeeded || fail_with_nan(a);
}

static bool factor(runner *r, matrix a, pivots p) {
    bool succeeded;
    if (a.rows > SMALL_FACTOR && is_finite(a, ALL_CELLS) && engage_blas(r, a)) {
        stand_in x = copied_unless(r, a, is_by_columns);
        succeeded = factor_on_pool(r, x.m, p);
        copy_back(r, a, x);
    } else {
        succeeded = loops_for(a)->factor(&a, p);
    }
    /* A solve may follow all the same, and trusts the pivots. */
    for (adnb_int k = 0; !succeeded && k < a.rows; k++) *pivot(p, k) = k;
    return succeeded || fail_with_nan(a);
}

int algebra(adnb_thread *t, int routine, int bits, const adnb_word *operands) {
    runner *r = runner_of(t);
    matrix first = matrix_at(operands, 0, bits);
    if (first.rows == 0 || first.columns == 0) return true;
    switch (routine) {
    case ADNB_MULTIPLY:
    case ADNB_MULTIPLY_ADD:
    case ADNB_MULTIPLY_SUBTRACT:
        multiply(r, (product){first, matrix_at(operands, 1, bits), matrix_at(operands, 2, bits),
                              routine == ADNB_MULTIPLY_SUBTRACT ? -1 : 1, routine == ADNB_MULTIPLY});
        break;
    case ADNB_SOLVE_LOWER:
    case ADNB_SOLVE_UPPER:
        solve_triangle(r, first, matrix_at(operands, 1, bits), routine == ADNB_SOLVE_LOWER ? LOWER : UPPER);
        break;
    case ADNB_SOLVE:
    case ADNB_SOLVE_TRANSPOSED:
        solve_factored(r, first, matrix_at(operands, 1, bits), pivots_at(operands, 2), routine != ADNB_SOLVE);
        break;
    case ADNB_CHOLESKY:
        return cholesky(r, first);
    case ADNB_FACTOR:
        return factor(r, first, pivots_at(operands, 1));
    }
    return true;
}
