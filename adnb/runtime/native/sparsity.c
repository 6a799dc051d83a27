/* The passes over all entries that adnb/sparsity makes in each call. The entries of row `i` are those from `starts[i]`
   up to `starts[i + 1]`, and `indices` has their columns. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "abi.h"
#include "native/exported.h"

/* As in adnb/language/recipes.py. */
#define PATH_MODULUS 2147483629u

/* Gives whether any entry is zero. */
int64_t adnb_gather(int64_t count, const uint32_t *slots, const double *products, double *entries) {
    typedef double pair __attribute__((vector_size(16), aligned(8)));
    typedef int64_t flags __attribute__((vector_size(16)));
    flags zeros = {0};
    int64_t k = 0;
    for (; k + 4 <= count; k += 4) {
        pair x = {products[slots[k]], products[slots[k + 1]]}, y = {products[slots[k + 2]], products[slots[k + 3]]};
        *(pair *)(entries + k) = x, *(pair *)(entries + k + 2) = y;
        zeros |= (flags)(x == 0) | (flags)(y == 0);
    }
    for (; k < count; k++) zeros[0] |= (entries[k] = products[slots[k]]) == 0;
    return (zeros[0] | zeros[1]) != 0;
}

/* Whether each row's `counts`, times the `weights`, add up to its total by the modulus. All are ints below 2 ** 53. */
int adnb_explains_paths(int32_t rows, const int32_t *starts, const int32_t *indices, const double *counts,
                        const double *weights, const double *totals) {
    for (int32_t i = 0; i < rows; i++) {
        uint64_t sum = 0, any = 0;
        for (int32_t k = starts[i]; k < starts[i + 1]; k++) {
            uint64_t count = (int64_t)counts[k];
            any |= count;
            if (count > PATH_MODULUS) count %= PATH_MODULUS;
            sum += count * (uint64_t)(int64_t)weights[indices[k]];
            if (sum >> 63) sum %= PATH_MODULUS;
        }
        if (sum % PATH_MODULUS != (uint64_t)(int64_t)totals[i] % PATH_MODULUS || !any != !totals[i]) return 0;
    }
    return 1;
}

/* Notes each row whose entries do not explain its product with the probe, or that is not finite. */
void adnb_compare_probe(int32_t rows, const int32_t *starts, const int32_t *indices, const double *entries,
                        const double *probe, double tolerance, const double *products, uint8_t *disagrees) {
    for (int32_t i = 0; i < rows; i++) {
        double sum = 0, size = 0;
        for (int32_t k = starts[i]; k < starts[i + 1]; k++) {
            double term = entries[k] * probe[indices[k]];
            sum += term, size += fabs(term);
        }
        disagrees[i] = !((fabs(products[i] - sum) <= tolerance * size) & (size < INFINITY));
    }
}
