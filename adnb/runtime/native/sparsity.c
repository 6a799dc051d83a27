// The loops of adnb/sparsity that NumPy cannot do well. A pattern is in compressed form: the entries of its line `i`
// are `indices[starts[i]]` up to `indices[starts[i + 1]]`.

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "abi.h"
#include "native/exported.h"

enum { MOST_PROBES = 8 };

// Greedy colouring, so that no row has two columns of one colour. The pattern is by columns. Each round hands out 64
// colours, and `taken` has a bit for each of those in each row, so a long row does not cost its length squared.
int32_t adnb_colour_columns(int32_t rows, int32_t columns, const int32_t *starts, const int32_t *indices,
                            uint64_t *taken, int32_t *colours) {
    int32_t count = 0, left = columns;
    for (int32_t j = 0; j < columns; j++) colours[j] = -1;
    for (int32_t first = 0; left; first += 64) {
        memset(taken, 0, (size_t)rows * sizeof *taken);
        for (int32_t j = 0; j < columns; j++) {
            if (colours[j] >= 0) continue;
            uint64_t used = 0;
            for (int32_t k = starts[j]; k < starts[j + 1] && ~used; k++) used |= taken[indices[k]];
            if (!~used) continue;
            int bit = __builtin_ctzll(~used);
            for (int32_t k = starts[j]; k < starts[j + 1]; k++) taken[indices[k]] |= (uint64_t)1 << bit;
            colours[j] = first + bit;
            count = colours[j] < count ? count : colours[j] + 1;
            left--;
        }
    }
    return count;
}

// Reads the entries of `count` colours, from `first` on, out of products whose rows are `width` apart. Sets bit 0 of
// `doubts` for a row that has a non-zero product which belongs to none of its entries. Gives the zeros that it read.
int64_t adnb_read_entries(int32_t rows, const int32_t *starts, const int32_t *entry_colours, const double *products,
                          int64_t width, int32_t first, int32_t count, double *entries, uint8_t *doubts) {
    int64_t zeros = 0;
    for (int32_t i = 0; i < rows; i++, products += width) {
        int32_t unexplained = 0;
        for (int32_t c = 0; c < count; c++) unexplained += products[c] != 0;
        for (int32_t k = starts[i], end = starts[i + 1]; k < end; k++) {
            uint32_t c = (uint32_t)(entry_colours[k] - first);
            if (c >= (uint32_t)count) continue;
            double entry = entries[k] = products[c];
            unexplained -= entry != 0;
            zeros += entry == 0;
        }
        doubts[i] |= unexplained != 0;
    }
    return zeros;
}

static inline __attribute__((always_inline)) void compare(int32_t rows, const int32_t *starts, const int32_t *indices,
                                                          const double *entries, const double *probes, int32_t count,
                                                          const double *tolerances, const double *products,
                                                          int64_t width, uint8_t *doubts) {
    for (int32_t i = 0; i < rows; i++, products += width) {
        double sums[MOST_PROBES] = {0}, sizes[MOST_PROBES] = {0};
        for (int32_t k = starts[i]; k < starts[i + 1]; k++)
            for (int32_t p = 0; p < count; p++) {
                double term = entries[k] * probes[(int64_t)indices[k] * count + p];
                sums[p] += term;
                sizes[p] += fabs(term);
            }
        unsigned failed = 0;
        for (int32_t p = 0; p < count; p++)
            failed |= (unsigned)!((fabs(products[p] - sums[p]) <= tolerances[p] * sizes[p]) & (sizes[p] < INFINITY)) << p;
        doubts[i] |= failed;
    }
}

// Sets bit `p` of `doubts` for a row whose entries do not explain its product with probe `p`. There are at most 8.
void adnb_compare_probes(int32_t rows, const int32_t *starts, const int32_t *indices, const double *entries,
                         const double *probes, int32_t count, const double *tolerances, const double *products,
                         int64_t width, uint8_t *doubts) {
    if (count == 3) compare(rows, starts, indices, entries, probes, 3, tolerances, products, width, doubts);
    else compare(rows, starts, indices, entries, probes, count, tolerances, products, width, doubts);
}
