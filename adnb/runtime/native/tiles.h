/* The body of tiles.c, which includes it for each type `real` and each size BYTES of a vector.
   A tile is HEIGHT rows of up to WIDTH vectors. */
#define LANES ((int)(BYTES / sizeof(real)))
#define vector NAMED(vector)
#define mask NAMED(mask)
#define VECTOR_AT(address) (*(vector *)(address))
typedef real vector __attribute__((vector_size(BYTES), aligned(sizeof(real)), may_alias));
typedef __typeof__((vector){0} < 0) mask;

/* c = sign a panel, or c += that. The panel has `width` vectors in each row, which cover the columns of `c`. */
INLINE void NAMED(band_of_tiles)(matrix c, matrix a, const vector *panel, int width, real sign, bool replaces) {
    for (adnb_int top = 0; top < c.rows; top += HEIGHT) {
        int height = least(HEIGHT, c.rows - top);
        const real *rows[HEIGHT];
        vector sums[HEIGHT][WIDTH];
        UNROLLED for (int i = 0; i < HEIGHT; i++) {
            rows[i] = &AT(a, top + least(i, height - 1), 0);
            UNROLLED for (int j = 0; j < width; j++) sums[i][j] = (vector){0};
        }
        for (adnb_int k = 0; k < a.columns; k++)
            UNROLLED for (int i = 0; i < HEIGHT; i++)
                UNROLLED for (int j = 0; j < width; j++) sums[i][j] += rows[i][k * a.across] * panel[k * width + j];
        UNROLLED for (int i = 0; i < HEIGHT; i++) {
            if (i == height) break;
            real *row = &AT(c, top + i, 0);
            UNROLLED for (int j = 0; j < width; j++) {
                vector terms = sign * sums[i][j];
                real *cells = row + j * LANES;
                if (j < width - 1 || c.columns == width * LANES)
                    VECTOR_AT(cells) = replaces ? sign * sums[i][j] : VECTOR_AT(cells) + terms;
                else
                    for (int l = 0; l < c.columns - j * LANES; l++)
                        cells[l] = replaces ? terms[l] : cells[l] + terms[l];
            }
        }
    }
}

/* Copies `b`, with zeros to fill each row's last vector. */
INLINE void NAMED(pack)(vector *panel, matrix b, int width) {
    if (b.across == 1 && b.columns == width * LANES) {
        for (adnb_int k = 0; k < b.rows; k++)
            UNROLLED for (int j = 0; j < width; j++) panel[k * width + j] = VECTOR_AT(&AT(b, k, j * LANES));
        return;
    }
    for (adnb_int k = 0; k < b.rows && b.columns < width * LANES; k++) panel[k * width + width - 1] = (vector){0};
    for (adnb_int k = 0; k < b.rows; k++)
        for (adnb_int j = 0; j < b.columns; j++) ((real *)(panel + k * width))[j] = AT(b, k, j);
}

INLINE void NAMED(by_panel)(const product *p, int width) {
    vector panel[PANEL_BYTES / BYTES] __attribute__((aligned(BYTES)));
    NAMED(pack)(panel, p->b, width);
    NAMED(band_of_tiles)(p->c, p->a, panel, width, p->sign, p->replaces);
}

/* For a `c` of at most WIDTH vectors a row, and a `b` that fits in a panel. */
ROUTINE __attribute__((noinline)) void NAMED(by_one_panel)(const product *p) {
    int width = (p->c.columns + LANES - 1) / LANES;
    if (width == 1) return NAMED(by_panel)(p, 1);
    if (width == WIDTH) return NAMED(by_panel)(p, WIDTH);
    if (WIDTH > 2) width == 2 ? NAMED(by_panel)(p, 2) : NAMED(by_panel)(p, WIDTH - 1);
}

/* The rows of `c` are contiguous. */
ROUTINE void NAMED(by_matrix)(const product *p) {
    adnb_int depth = p->a.columns, most = PANEL_BYTES / (WIDTH * BYTES), steps = (depth + most - 1) / most;
    for (adnb_int top = 0; top < p->c.rows; top += BAND) {
        product band = product_of_rows(*p, top, least(top + BAND, p->c.rows));
        for (adnb_int step = 0; step < steps; step++) {
            product layer = product_of_terms(band, depth * step / steps, depth * (step + 1) / steps);
            for (adnb_int left = 0; left < p->c.columns; left += WIDTH * LANES) {
                product part = product_of_columns(layer, left, least(left + WIDTH * LANES, p->c.columns));
                NAMED(by_one_panel)(&part);
            }
        }
    }
}

/* A row ends with a vector that overlaps the one before. This has the lanes that are new. */
INLINE mask NAMED(new_lanes)(adnb_int length) {
    vector numbers;
    for (int l = 0; l < LANES; l++) numbers[l] = l;
    return numbers >= (real)(LANES - length % LANES);
}

INLINE real NAMED(total)(vector terms) {
    typedef real quarter __attribute__((vector_size(16)));
    union {
        vector whole;
        quarter parts[BYTES / 16];
    } split = {terms};
    quarter sums = split.parts[0];
    UNROLLED for (int k = 1; k < BYTES / 16; k++) sums += split.parts[k];
    real sum = sums[0];
    UNROLLED for (int l = 1; l < (int)(16 / sizeof(real)); l++) sum += sums[l];
    return sum;
}

/* For a column `c`, where `b` and the rows of `a` are contiguous and fill a vector. */
ROUTINE void NAMED(by_rows)(const product *p) {
    matrix c = p->c, a = p->a;
    const real *x = (const real *)p->b.data;
    adnb_int last = a.columns - LANES;
    mask new = NAMED(new_lanes)(a.columns);
    for (adnb_int top = 0; top < c.rows; top += 2 * TOGETHER) {
        int height = least(2 * TOGETHER, c.rows - top);
        const real *rows[2 * TOGETHER];
        vector sums[2 * TOGETHER];
        UNROLLED for (int i = 0; i < 2 * TOGETHER; i++) {
            rows[i] = &AT(a, top + least(i, height - 1), 0);
            sums[i] = (vector)(new & (mask)(VECTOR_AT(rows[i] + last) * VECTOR_AT(x + last)));
        }
        for (adnb_int k = 0; k <= last; k += LANES)
            UNROLLED for (int i = 0; i < 2 * TOGETHER; i++) sums[i] += VECTOR_AT(rows[i] + k) * VECTOR_AT(x + k);
        UNROLLED for (int i = 0; i < 2 * TOGETHER; i++) {
            if (i == height) break;
            real sum = (real)p->sign * NAMED(total)(sums[i]);
            AT(c, top + i, 0) = p->replaces ? sum : AT(c, top + i, 0) + sum;
        }
    }
}

INLINE vector NAMED(combination)(matrix a, adnb_int top, adnb_int left, const real *factors, int count) {
    vector sum = factors[0] * VECTOR_AT(&AT(a, top, left));
    UNROLLED for (int j = 1; j < count; j++) sum += factors[j] * VECTOR_AT(&AT(a, top, left + j));
    return sum;
}

/* Adds `count` columns of `a`, each times its cell of `b`. The rows past the last whole vector go to `end`. */
INLINE void NAMED(add_columns)(const product *p, adnb_int left, int count, vector *end) {
    matrix a = p->a;
    real factors[TOGETHER], *y = (real *)p->c.data;
    a.down = 1;
    UNROLLED for (int j = 0; j < count; j++) factors[j] = (real)p->sign * AT(p->b, left + j, 0);
    for (adnb_int top = 0; top <= a.rows - LANES; top += LANES)
        VECTOR_AT(y + top) += NAMED(combination)(a, top, left, factors, count);
    if (a.rows % LANES) *end += NAMED(combination)(a, a.rows - LANES, left, factors, count);
}

/* For a column `c`, where it and the columns of `a` are contiguous and fill a vector.
   It starts from the far end, which `by_rows` on the same memory has left in the cache. */
ROUTINE void NAMED(by_columns)(const product *whole) {
    product p = *whole;
    real *y = (real *)p.c.data;
    vector end = {0};
    adnb_int left = p.a.columns;
    if (p.replaces) memset(y, 0, p.c.rows * sizeof(real));
    while (left >= TOGETHER) NAMED(add_columns)(&p, left -= TOGETHER, TOGETHER, &end);
    while (left > 0) NAMED(add_columns)(&p, --left, 1, &end);
    for (int l = LANES - p.c.rows % LANES; l < LANES; l++) y[p.c.rows - LANES + l] += end[l];
}

ROUTINE bool NAMED(multiply)(const product *given) {
    product p = *given;
    if (p.c.rows == 1 || (p.c.columns > 1 && p.c.across != 1)) p = transposed_product(p);
    if (p.c.columns > 1 && p.c.across == 1)
        NAMED(by_matrix)(&p);
    else if (p.c.columns > 1 || p.c.rows == 1)
        return false;
    else if (p.a.across == 1 && p.b.down == 1 && p.a.columns >= LANES)
        NAMED(by_rows)(&p);
    else if (p.a.down == 1 && p.c.down == 1 && p.a.rows >= LANES)
        NAMED(by_columns)(&p);
    else
        return false;
    return true;
}

#undef LANES
#undef vector
#undef mask
#undef VECTOR_AT
#undef real
#undef NAMED
