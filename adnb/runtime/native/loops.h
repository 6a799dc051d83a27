/* The body of loops.c, which includes it once for each type `real`. */

/* With constant sizes the sums stay in registers. Cells of `c` are updated one by one, since they may coincide. */
static inline __attribute__((always_inline)) void NAMED(multiply_tile)(matrix c, matrix a, matrix b, real sign,
                                                                       adnb_int top, int height, adnb_int left,
                                                                       int width) {
    real sums[4][4] = {{0}};
    for (adnb_int k = 0; k < a.columns; k++)
        for (int i = 0; i < height; i++)
            for (int j = 0; j < width; j++) sums[i][j] += AT(a, top + i, k) * AT(b, k, left + j);
    for (int i = 0; i < height; i++)
        for (int j = 0; j < width; j++) AT(c, top + i, left + j) += sign * sums[i][j];
}

static inline __attribute__((always_inline)) void NAMED(multiply_band)(matrix c, matrix a, matrix b, real sign,
                                                                       adnb_int top, int height) {
    adnb_int left = 0;
    for (; left + 4 <= c.columns; left += 4) NAMED(multiply_tile)(c, a, b, sign, top, height, left, 4);
    for (; left < c.columns; left++) NAMED(multiply_tile)(c, a, b, sign, top, height, left, 1);
}

static void NAMED(multiply)(const matrix *c, const matrix *a, const matrix *b, double sign) {
    adnb_int top = 0;
    for (; top + 2 <= c->rows; top += 2) NAMED(multiply_band)(*c, *a, *b, sign, top, 2);
    if (top < c->rows) NAMED(multiply_band)(*c, *a, *b, sign, top, 1);
}

static void NAMED(solve)(const matrix *right, const matrix *square, triangle part) {
    matrix b = *right, t = *square;
    if (is_upper(part)) {
        /* Read from its far corner, an upper triangle is a lower one. */
        b.data = (char *)&AT(b, b.rows - 1, 0), b.down = -b.down;
        t.data = (char *)&AT(t, t.rows - 1, t.rows - 1), t.down = -t.down, t.across = -t.across;
    }
    for (adnb_int i = 0; i < b.rows; i++) {
        real diagonal = is_unit(part) ? 1 : AT(t, i, i);
        for (adnb_int j = 0; j < b.columns; j++) {
            real rest = AT(b, i, j);
            for (adnb_int k = 0; k < i; k++) rest -= AT(t, i, k) * AT(b, k, j);
            AT(b, i, j) = rest / diagonal;
        }
    }
}

static bool NAMED(cholesky)(const matrix *square) {
    matrix a = *square;
    for (adnb_int j = 0; j < a.rows; j++)
        for (adnb_int i = j; i < a.rows; i++) {
            real rest = AT(a, i, j);
            for (adnb_int k = 0; k < j; k++) rest -= AT(a, i, k) * AT(a, j, k);
            if (i == j && rest <= 0) return false;
            AT(a, i, j) = i == j ? sqrt(rest) : rest / AT(a, j, j);
        }
    return true;
}

static inline void NAMED(swap)(matrix m, adnb_int one, adnb_int other) {
    for (adnb_int j = 0; one != other && j < m.columns; j++) {
        real kept = AT(m, one, j);
        AT(m, one, j) = AT(m, other, j);
        AT(m, other, j) = kept;
    }
}

static void NAMED(swap_rows)(const matrix *whole, pivots p, adnb_int count, bool backwards) {
    /* Where a row's cells lie far apart, a few columns at a time stay in the cache. */
    adnb_int width = whole->across == 1 ? whole->columns : 4;
    for (adnb_int left = 0; left < whole->columns; left += width) {
        matrix m = some_columns(*whole, left, left + width < whole->columns ? left + width : whole->columns);
        for (adnb_int step = 0; step < count; step++) {
            adnb_int k = backwards ? count - 1 - step : step;
            NAMED(swap)(m, k, *pivot(p, k));
        }
    }
}

static bool NAMED(factor)(const matrix *square, pivots p) {
    matrix a = *square;
    for (adnb_int k = 0; k < a.rows; k++) {
        adnb_int best = k;
        for (adnb_int i = k + 1; i < a.rows; i++)
            if (fabs(AT(a, i, k)) > fabs(AT(a, best, k))) best = i;
        NAMED(swap)(a, k, *pivot(p, k) = best);
        if (AT(a, k, k) == 0) return false;
        for (adnb_int i = k + 1; i < a.rows; i++) {
            real multiple = AT(a, i, k) /= AT(a, k, k);
            for (adnb_int j = k + 1; j < a.rows; j++) AT(a, i, j) -= multiple * AT(a, k, j);
        }
    }
    return true;
}

/* A few columns at a time, so that the cache lines of a transposed `from` are used up before they are evicted. */
static inline __attribute__((always_inline)) void NAMED(transfer)(matrix to, matrix from, bool adding) {
    if (to.down == 1 && to.rows > 1) to = transposed(to), from = transposed(from);
    adnb_int width = from.across == 1 ? to.columns : 16;
    for (adnb_int left = 0; left < to.columns; left += width) {
        adnb_int right = left + width < to.columns ? left + width : to.columns;
        for (adnb_int i = 0; i < to.rows; i++)
            for (adnb_int j = left; j < right; j++)
                AT(to, i, j) = adding ? AT(to, i, j) + AT(from, i, j) : AT(from, i, j);
    }
}

static void NAMED(copy)(const matrix *to, const matrix *from) { NAMED(transfer)(*to, *from, false); }
static void NAMED(add)(const matrix *to, const matrix *from) { NAMED(transfer)(*to, *from, true); }

static void NAMED(mirror_lower)(const matrix *square) {
    matrix m = *square;
    for (adnb_int top = 0; top < m.rows; top += 16)
        for (adnb_int j = top + 1; j < m.rows; j++)
            for (adnb_int i = top; i < top + 16 && i < j; i++) AT(m, i, j) = AT(m, j, i);
}

static void NAMED(fill)(const matrix *whole, adnb_int from, double value) {
    matrix m = *whole;
    for (adnb_int i = 0; i < m.rows; i++)
        for (adnb_int j = i + from > 0 ? i + from : 0; j < m.columns; j++) AT(m, i, j) = value;
}

/* x - x is 0 for a finite x and NaN for any other. The eight sums become vectors where a row is contiguous. */
static bool NAMED(is_finite)(const matrix *whole, region part) {
    matrix m = *whole;
    if (m.across != 1 || m.columns == 1) m = transposed(m), part = part == ALL_CELLS ? part : !part;
    real sums[8] = {0}, rest = 0;
    for (adnb_int i = 0; i < m.rows; i++) {
        adnb_int j = part == ON_AND_ABOVE ? i : 0, end = part == ON_AND_BELOW ? i + 1 : m.columns;
        const real *row = &AT(m, i, 0);
        for (; m.across == 1 && j + 8 <= end; j += 8)
#pragma GCC unroll 8
            for (int k = 0; k < 8; k++) sums[k] += row[j + k] - row[j + k];
        for (; j < end; j++) rest += AT(m, i, j) - AT(m, i, j);
    }
    for (int k = 0; k < 8; k++) rest += sums[k];
    return rest == 0;
}

const plain_loops NAMED(loops) = {
    .multiply = NAMED(multiply),
    .solve = NAMED(solve),
    .cholesky = NAMED(cholesky),
    .factor = NAMED(factor),
    .swap_rows = NAMED(swap_rows),
    .copy = NAMED(copy),
    .add = NAMED(add),
    .mirror_lower = NAMED(mirror_lower),
    .fill = NAMED(fill),
    .is_finite = NAMED(is_finite),
};
