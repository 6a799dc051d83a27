/* Calls of SciPy's BLAS and LAPACK, which blas.py finds. They take everything by address, and matrices by columns. */
#include "algebra.h"
#include "exported.h"

#include <string.h>

/* SciPy's ints have 32 bits or 64. On a little-endian CPU the address of a wide one serves for both, as long as its value
   fits the narrow one, and an output starts as zero. Only an array of them differs. */
typedef int64_t integer;

/* Floats are `void`, so that one declaration serves both widths. */
typedef struct {
    void *dot;
    void (*gemv)(char *, integer *, integer *, void *, void *, integer *, void *, integer *, void *, void *, integer *);
    void (*ger)(integer *, integer *, void *, void *, integer *, void *, integer *, void *, integer *);
    void (*gemm)(char *, char *, integer *, integer *, integer *, void *, void *, integer *, void *, integer *, void *, void *, integer *);
    void (*trsv)(char *, char *, char *, integer *, void *, integer *, void *, integer *);
    void (*trsm)(char *, char *, char *, char *, integer *, integer *, void *, void *, integer *, void *, integer *);
    void (*potrf)(char *, integer *, void *, integer *, integer *);
    void (*getrf)(integer *, integer *, void *, integer *, integer *, integer *);
} routines;

static routines of_width[2];
static bool has_wide_ints;
atomic_bool blas_is_loaded;

/* `addresses` lists the members of `routines`, for float32 and then for float64. */
void adnb_use_blas(void **addresses, int int_bits) {
    has_wide_ints = int_bits == 64;
    memcpy(of_width, addresses, sizeof of_width);
    blas_is_loaded = true;
}

#define INT(value) (&(integer){value})
#define REAL(m, value) (is_wide(m) ? (void *)&(double){value} : (void *)&(float){value})

static bool is_wide(matrix m) { return m.bytes == sizeof(double); }
static const routines *blas(matrix m) { return &of_width[is_wide(m)]; }

/* A stride along a length of 1 means nothing, and may be anything. */
bool is_by_columns(matrix m) {
    return (m.rows == 1 || m.down == 1) && (m.columns == 1 || (m.across >= m.rows && m.across <= INT_MAX));
}

bool suits_blas(matrix m) { return is_by_columns(m) || is_by_columns(transposed(m)); }

/* A matrix as BLAS sees it: itself, or else its transpose. */
typedef struct {
    char *transposition;
    integer rows, columns, leading;
    bool flipped;
} layout;

static layout layout_of(matrix m) {
    bool flipped = !is_by_columns(m);
    if (flipped) m = transposed(m);
    return (layout){flipped ? "T" : "N", m.rows, m.columns, m.columns == 1 ? m.rows : m.across, flipped};
}

static int step_of(matrix vector) { return vector.rows > 1 ? vector.down : vector.columns > 1 ? vector.across : 1; }

static void add_dot(matrix c, matrix a, matrix b, double sign) {
    typedef double wide_dot(integer *, void *, integer *, void *, integer *);
    typedef float narrow_dot(integer *, void *, integer *, void *, integer *);
    integer length = a.columns, a_step = step_of(a), b_step = step_of(b);
    if (is_wide(c))
        *(double *)c.data += sign * ((wide_dot *)blas(c)->dot)(&length, a.data, &a_step, b.data, &b_step);
    else
        *(float *)c.data += sign * ((narrow_dot *)blas(c)->dot)(&length, a.data, &a_step, b.data, &b_step);
}

static void multiply(matrix c, matrix a, matrix b, double sign) {
    if (c.rows == 1 && c.columns == 1) return add_dot(c, a, b, sign);
    if (c.rows == 1 || (c.columns > 1 && !is_by_columns(c)))
        return multiply(transposed(c), transposed(b), transposed(a), sign);
    layout x = layout_of(a), y = layout_of(b), z = layout_of(c);
    if (c.columns == 1)
        blas(c)->gemv(x.transposition, &x.rows, &x.columns, REAL(c, sign), a.data, &x.leading, b.data, INT(step_of(b)),
                      REAL(c, 1), c.data, INT(step_of(c)));
    else if (a.columns == 1)
        blas(c)->ger(&z.rows, &z.columns, REAL(c, sign), a.data, INT(step_of(a)), b.data, INT(step_of(b)), c.data,
                     &z.leading);
    else
        blas(c)->gemm(x.transposition, y.transposition, &z.rows, &z.columns, INT(a.columns), REAL(c, sign), a.data,
                      &x.leading, b.data, &y.leading, REAL(c, 1), c.data, &z.leading);
}

void blas_multiply(matrix c, matrix a, matrix b, double sign) {
    int team = leave_team();
    multiply(c, a, b, sign);
    rejoin_team(team);
}

void blas_solve(matrix b, matrix t, triangle part) {
    layout x = layout_of(t), y = layout_of(b);
    char *stored = is_upper(part) != x.flipped ? "U" : "L", *diagonal = is_unit(part) ? "U" : "N";
    int team = leave_team();
    if (b.columns == 1)
        blas(b)->trsv(stored, x.transposition, diagonal, &x.rows, t.data, &x.leading, b.data, INT(step_of(b)));
    else /* A transposed `b` is solved from the right, by the transpose of `t`. */
        blas(b)->trsm(y.flipped ? "R" : "L", stored, x.flipped != y.flipped ? "T" : "N", diagonal, &y.rows, &y.columns,
                      REAL(b, 1), t.data, &x.leading, b.data, &y.leading);
    rejoin_team(team);
}

bool blas_cholesky(matrix a) {
    layout x = layout_of(a);
    integer problem = 0;
    int team = leave_team();
    blas(a)->potrf(x.flipped ? "U" : "L", &x.rows, a.data, &x.leading, &problem);
    rejoin_team(team);
    return problem == 0;
}

bool blas_factor(matrix a, pivots p) {
    layout x = layout_of(a);
    integer problem = 0;
    union {
        int32_t narrow[PANEL];
        int64_t wide[PANEL];
    } rows;
    int team = leave_team();
    blas(a)->getrf(&x.rows, &x.columns, a.data, &x.leading, rows.wide, &problem);
    rejoin_team(team);
    /* LAPACK counts from 1. Among NaNs its search for a pivot can end anywhere. */
    for (int k = 0; k < x.columns; k++) {
        integer row = has_wide_ints ? rows.wide[k] : rows.narrow[k];
        *pivot(p, k) = row > k && row <= x.rows ? row - 1 : k;
    }
    return problem == 0;
}
