/* Large problems as pieces for BLAS. Products and solves are cut into independent pieces for the pool, and the
   factorisations are halved until nearly all of their work is products. */
#include "algebra.h"

/* An estimate, in nanoseconds. */
#define MULTIPLY_ADD 0.05

/* The orders up to which a matrix is not halved. */
enum { SOLVE_LEAF = 16, CHOLESKY_LEAF = 32, SQUARE_LEAF = 96 };

/* An update of `c` whose columns are independent. */
typedef struct update {
    void (*run)(const struct update *, adnb_int begin, adnb_int end);
    matrix c, a, b;
    double sign;
    triangle part;
    adnb_int pieces;
} update;

static adnb_int start_of(const update *u, adnb_int piece) {
    return piece == u->pieces ? u->c.columns : (u->c.columns * piece / u->pieces) & ~(adnb_int)7;
}

static void run_pieces(adnb_thread *t, const void *captured, adnb_int begin, adnb_int end, const adnb_word *sums,
                       adnb_word *partials) {
    (void)t, (void)sums, (void)partials;
    const update *u = captured;
    for (adnb_int piece = begin; piece < end; piece++) u->run(u, start_of(u, piece), start_of(u, piece + 1));
}

/* The pieces are the same inside a `parallel_for` as outside, because a replay must get the same bits in either place. */
static void share_out(runner *r, update *u, double multiply_adds) {
    static const adnb_kernel kernel = {run_pieces, "", ""};
    double work = multiply_adds * MULTIPLY_ADD;
    u->pieces = blas_can_be_held ? settings.threads : 1;
    if (u->pieces > u->c.columns / 8) u->pieces = u->c.columns / 8;
    if (u->pieces * settings.thread_work > 2 * work) u->pieces = 2 * work / settings.thread_work;
    if (u->pieces > 1)
        parallel_for(&r->public, &kernel, u, u->pieces, work, 0, NULL, NULL);
    else
        u->run(u, 0, u->c.columns);
}

static void multiply_columns(const update *u, adnb_int begin, adnb_int end) {
    blas_multiply(some_columns(u->c, begin, end), u->a, some_columns(u->b, begin, end), u->sign);
}

void multiply_on_pool(runner *r, matrix c, matrix a, matrix b, double sign) {
    if (c.rows > c.columns) return multiply_on_pool(r, transposed(c), transposed(b), transposed(a), sign);
    /* A thin product waits for memory rather than for arithmetic. */
    double multiply_adds = (c.rows + 3.0) * c.columns * (a.columns + 3.0) - 9.0 * c.columns;
    share_out(r, &(update){.run = multiply_columns, .c = c, .a = a, .b = b, .sign = sign}, multiply_adds);
}

void square_on_pool(runner *r, matrix c, matrix a, double sign) {
    if (c.rows <= SQUARE_LEAF) return multiply_on_pool(r, c, a, transposed(a), sign);
    adnb_int half = half_of(c.rows);
    quarters q = cut_at(c, half);
    matrix top = some_rows(a, 0, half), bottom = some_rows(a, half, a.rows);
    square_on_pool(r, q.first, top, sign);
    multiply_on_pool(r, q.below, bottom, transposed(top), sign);
    square_on_pool(r, q.last, bottom, sign);
}

/* BLAS's products are much faster than its solves. */
static void solve_by_halves(matrix b, matrix t, triangle part) {
    if (b.rows <= SOLVE_LEAF || b.columns == 1) return blas_solve(b, t, part);
    adnb_int half = half_of(b.rows);
    quarters q = cut_at(t, half);
    matrix top = some_rows(b, 0, half), bottom = some_rows(b, half, b.rows);
    if (is_upper(part)) {
        solve_by_halves(bottom, q.last, part);
        blas_multiply(top, q.above, bottom, -1);
        solve_by_halves(top, q.first, part);
    } else {
        solve_by_halves(top, q.first, part);
        blas_multiply(bottom, q.below, top, -1);
        solve_by_halves(bottom, q.last, part);
    }
}

static void solve_columns(const update *u, adnb_int begin, adnb_int end) {
    solve_by_halves(some_columns(u->c, begin, end), u->a, u->part);
}

void solve_on_pool(runner *r, matrix b, matrix t, triangle part) {
    share_out(r, &(update){.run = solve_columns, .c = b, .a = t, .part = part}, 0.5 * b.rows * b.rows * b.columns);
}

bool cholesky_on_pool(runner *r, matrix a) {
    if (a.rows <= CHOLESKY_LEAF) return blas_cholesky(a);
    quarters q = cut_at(a, half_of(a.rows));
    if (!cholesky_on_pool(r, q.first)) return false;
    solve_on_pool(r, transposed(q.below), q.first, LOWER);
    square_on_pool(r, q.last, q.below, -1);
    return cholesky_on_pool(r, q.last);
}

/* `a` is by columns, and has at least as many rows. */
bool factor_on_pool(runner *r, matrix a, pivots p) {
    if (a.columns <= PANEL) return blas_factor(a, p);
    adnb_int half = half_of(a.columns), rest = a.columns - half;
    quarters q = cut_at(a, half);
    matrix right = some_columns(a, half, a.columns);
    pivots later = {pivot(p, half), p.step};
    if (!factor_on_pool(r, some_columns(a, 0, half), p)) return false;
    loops_for(a)->swap_rows(&right, p, half, false);
    solve_on_pool(r, q.above, q.first, UNIT_LOWER);
    multiply_on_pool(r, q.last, q.below, q.above, -1);
    if (!factor_on_pool(r, q.last, later)) return false;
    loops_for(a)->swap_rows(&q.below, later, rest, false);
    for (adnb_int k = 0; k < rest; k++) *pivot(later, k) += half;
    return true;
}
