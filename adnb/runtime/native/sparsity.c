/* The passes over all entries that adnb/sparsity makes in each call. The entries of row `i` are those from `starts[i]`
   up to `starts[i + 1]`, and `indices` has their columns. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "abi.h"
#include "native/exported.h"

/* As in adnb/language/recipes.py. */
#define PATH_MODULUS 2147483629u

/* Gives how many of the entries are zero. As ints they stay in general registers, which is twice as fast. */
int64_t adnb_gather(int64_t count, const uint32_t *slots, const double *products, double *entries) {
    int64_t zeros = 0;
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++) {
        uint64_t bits;
        memcpy(&bits, products + slots[k], sizeof bits);
        memcpy(entries + k, &bits, sizeof bits);
        zeros += bits << 1 == 0;
    }
    return zeros;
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
