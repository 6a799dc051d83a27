/* Large problems as pieces for BLAS. Products and solves are cut into independent pieces for the pool, and the
   factorisations are halved until nearly all of their work is products. */
#include "algebra.h"

#include <math.h>

/* An estimate, in nanoseconds. */
#define MULTIPLY_ADD 0.05

/* The orders up to which a matrix is not halved. */
enum { SOLVE_LEAF = 16, CHOLESKY_LEAF = 32, SQUARE_LEAF = 96 };
/* A product that is longer than this in every direction repays the copies that BLAS makes. */
enum { MOST_TILED = 256 };
/* A thread's share of a product needs this many rows, or else enough terms to pay for a copy of the sum. */
enum { LEAST_ROWS = 24, LEAST_TERMS = 48, TERMS_FOR_A_COLUMN = 2 };

/* Work on a range whose parts are independent. A solve has its right-hand side in `p.c` and its triangle in `p.a`. */
typedef struct update {
    void (*run)(const struct update *, adnb_int piece, adnb_int begin, adnb_int end);
    product p;
    triangle part;
    adnb_int length, pieces;
    char *scratch;
} update;

static adnb_int start_of(const update *u, adnb_int piece) {
    return piece == u->pieces ? u->length : (u->length * piece / u->pieces) & ~(adnb_int)7;
}

static void run_pieces(adnb_thread *t, const void *captured, adnb_int begin, adnb_int end, const adnb_word *sums,
                       adnb_word *partials) {
    (void)t, (void)sums, (void)partials;
    const update *u = captured;
    for (adnb_int piece = begin; piece < end; piece++) u->run(u, piece, start_of(u, piece), start_of(u, piece + 1));
}

/* The pieces are the same inside a `parallel_for` as outside, because a replay must get the same bits in either place. */
static adnb_int count_pieces(adnb_int length, double work) {
    adnb_int pieces = blas_can_be_held ? settings.threads : 1;
    if (pieces > length / 8) pieces = length / 8;
    if (pieces * settings.thread_work > 2 * work) pieces = 2 * work / settings.thread_work;
    return pieces > 1 ? pieces : 1;
}

static void share_out(runner *r, update *u, adnb_int length, double work) {
    static const adnb_kernel kernel = {run_pieces, "", ""};
    u->length = length, u->pieces = count_pieces(length, work);
    if (u->pieces > 1)
        parallel_for(&r->public, &kernel, u, u->pieces, work, 0, NULL, NULL);
    else
        u->run(u, 0, 0, length);
}

static double cells(matrix m) { return (double)m.rows * m.columns; }

static void multiply_alone(product p) {
    bool is_huge = p.c.rows > MOST_TILED && p.c.columns > MOST_TILED && p.a.columns > MOST_TILED;
    if (!is_huge && multiply_by_tiles(&p)) return;
    matrix by_rows = is_by_columns(p.c) ? transposed(p.c) : p.c;
    if (p.replaces) loops_for(p.c)->fill(&by_rows, -by_rows.rows, 0);
    blas_multiply(p.c, p.a, p.b, p.sign);
}

static void multiply_rows(const update *u, adnb_int piece, adnb_int begin, adnb_int end) {
    (void)piece;
    multiply_alone(product_of_rows(u->p, begin, end));
}

/* Where a piece of the terms after the first leaves its sum. It lies as `c` does, in cache lines of its own. */
static size_t partial_bytes(matrix c) { return (c.rows * c.columns * c.bytes + CACHE_LINE - 1) & -(size_t)CACHE_LINE; }

static matrix partial_sum(const update *u, adnb_int piece) {
    matrix c = u->p.c;
    bool by_columns = is_by_columns(c);
    char *data = u->scratch + (piece - 1) * partial_bytes(c);
    return (matrix){data, c.rows, c.columns, by_columns ? 1 : c.columns, by_columns ? c.rows : 1, c.bytes};
}

static void multiply_terms(const update *u, adnb_int piece, adnb_int begin, adnb_int end) {
    product p = product_of_terms(u->p, begin, end);
    if (piece) p.c = partial_sum(u, piece), p.replaces = true;
    multiply_alone(p);
}

static void share_out_terms(runner *r, product p, adnb_int pieces, double work) {
    void *scratch;
    adnb_block *owner = allocate(&r->public, NULL, 1, (adnb_int[]){pieces - 1}, partial_bytes(p.c), 0, &scratch);
    update u = {.run = multiply_terms, .p = p, .scratch = scratch};
    share_out(r, &u, p.a.columns, work);
    for (adnb_int piece = 1; piece < pieces; piece++) {
        matrix sum = partial_sum(&u, piece);
        loops_for(sum)->add(&p.c, &sum);
    }
    release(&r->public, owner);
}

/* The largest matrix is cut across its memory, as the loops that fill and read it are. So each core finds its part in
   its own cache, in `K.T @ u` as in `K @ v`. */
void multiply_on_pool(runner *r, product p) {
    /* A thin product waits for memory rather than for arithmetic. */
    double work = MULTIPLY_ADD * (cells(p.c) * p.a.columns + 3 * (cells(p.c) + fmax(cells(p.a), cells(p.b))));
    if (work < settings.thread_work) return multiply_alone(p);
    if (p.c.rows < p.c.columns || (p.c.rows == p.c.columns && is_by_columns(p.c))) p = transposed_product(p);
    adnb_int pieces = count_pieces(p.a.columns, work);
    bool is_deep = is_by_columns(p.a) || pieces > count_pieces(p.c.rows, work);
    if (pieces > 1 && is_deep && p.a.columns >= pieces * (LEAST_TERMS + TERMS_FOR_A_COLUMN * p.c.columns))
        return share_out_terms(r, p, pieces, work);
    if (cells(p.c) >= cells(p.a) && is_by_columns(p.c) && p.c.columns >= LEAST_ROWS * settings.threads)
        p = transposed_product(p);
    share_out(r, &(update){.run = multiply_rows, .p = p}, p.c.rows, work);
}

void square_on_pool(runner *r, matrix c, matrix a, double sign) {
    if (c.rows <= SQUARE_LEAF) return multiply_on_pool(r, (product){c, a, transposed(a), sign, false});
    adnb_int half = half_of(c.rows);
    quarters q = cut_at(c, half);
    matrix top = some_rows(a, 0, half), bottom = some_rows(a, half, a.rows);
    square_on_pool(r, q.first, top, sign);
    multiply_on_pool(r, (product){q.below, bottom, transposed(top), sign, false});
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

static void solve_columns(const update *u, adnb_int piece, adnb_int begin, adnb_int end) {
    (void)piece;
    solve_by_halves(some_columns(u->p.c, begin, end), u->p.a, u->part);
}

void solve_on_pool(runner *r, matrix b, matrix t, triangle part) {
    update u = {.run = solve_columns, .p = {.c = b, .a = t}, .part = part};
    share_out(r, &u, b.columns, MULTIPLY_ADD * 0.5 * b.rows * b.rows * b.columns);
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
    multiply_on_pool(r, (product){q.last, q.below, q.above, -1, false});
    if (!factor_on_pool(r, q.last, later)) return false;
    loops_for(a)->swap_rows(&q.below, later, rest, false);
    for (adnb_int k = 0; k < rest; k++) *pivot(later, k) += half;
    return true;
}
