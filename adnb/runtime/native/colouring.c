/* Colours the columns of a pattern so that no row has two of one colour: see adnb/sparsity/colouring.py.
   The rows of column `j` are `indices[starts[j]]` up to `indices[starts[j + 1]]`. Each gives the number of colours. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "abi.h"
#include "native/exported.h"

/* In the columns' own order. Each round hands out 64 colours, and `taken` has a bit for each of those in each row, so
   a long row does not cost its length squared. */
int32_t adnb_colour_greedily(int32_t rows, int32_t columns, const int32_t *starts, const int32_t *indices,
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
            if (colours[j] >= count) count = colours[j] + 1;
            left--;
        }
    }
    return count;
}

/* A ring of the uncoloured columns for each saturation, from 0 to 64. The heads come after the columns. */
typedef struct {
    int32_t *next, *previous;
} rings;

static void leave(rings r, int32_t j) {
    r.next[r.previous[j]] = r.next[j];
    r.previous[r.next[j]] = r.previous[j];
}

static void join(rings r, int32_t head, int32_t j) {
    r.next[j] = head, r.previous[j] = r.previous[head];
    r.next[r.previous[head]] = j, r.previous[head] = j;
}

/* Brélaz's DSATUR: next is a column with the most colours among its neighbours, which `taken` holds, zero at first.
   It starts in the middle, since a corner of a grid leaves choices open. It gives up, with 65, beyond 64 colours.
   `links` has room for 2 * (columns + 65). */
int32_t adnb_colour_by_saturation(int32_t columns, const int32_t *starts, const int32_t *indices,
                                  const int32_t *row_starts, const int32_t *row_indices, uint64_t *taken,
                                  int32_t *links, int32_t *colours) {
    rings r = {links, links + columns + 65};
    int32_t count = 0, top = 0, first = columns / 2;
    for (int32_t head = columns; head < columns + 65; head++) r.next[head] = r.previous[head] = head;
    for (int32_t j = first; j < columns; j++)
        if (starts[j + 1] - starts[j] > starts[first + 1] - starts[first]) first = j;
    for (int64_t j = first; j < (int64_t)first + columns; j++) colours[j % columns] = -1, join(r, columns, j % columns);
    for (int32_t left = columns; left; left--) {
        while (r.next[columns + top] == columns + top) top--;
        if (top == 64) return 65;
        int32_t j = r.next[columns + top], colour = __builtin_ctzll(~taken[j]);
        leave(r, j);
        colours[j] = colour;
        if (colour >= count) count = colour + 1;
        for (int32_t k = starts[j]; k < starts[j + 1]; k++)
            for (int32_t l = row_starts[indices[k]]; l < row_starts[indices[k] + 1]; l++) {
                int32_t other = row_indices[l];
                if (colours[other] >= 0 || taken[other] >> colour & 1) continue;
                int saturation = __builtin_popcountll(taken[other] |= (uint64_t)1 << colour);
                leave(r, other);
                join(r, columns + saturation, other);
                if (saturation > top) top = saturation;
            }
    }
    return count;
}
