/* What the chunks of a loop add up: private copies of shared buffers, and partial results. See `adnb_kernel`. */
#include "runtime.h"

#include <string.h>

static int rank_of(const char *sum) { return sum[1] - '0'; }
static int words_of(const char *sum) { return SHAPE + 2 * rank_of(sum); }
static int element_bytes(const char *sum) { return *sum == 'd' || *sum == 'l' ? 8 : 4; }

int count_sum_words(const char *sums) {
    int words = 0;
    for (; *sums; sums += 2) words += words_of(sums);
    return words;
}

double count_sum_bytes(const char *sums, const adnb_word *buffer) {
    double total = 0;
    for (; *sums; buffer += words_of(sums), sums += 2) {
        double bytes = element_bytes(sums);
        for (int axis = 0; axis < rank_of(sums); axis++) bytes *= buffer[SHAPE + axis].i;
        total += bytes;
    }
    return total;
}

void make_private_sums(runner *r, const char *sums, const adnb_word *buffer, adnb_word *copy) {
    for (; *sums; buffer += words_of(sums), copy += words_of(sums), sums += 2) {
        int rank = rank_of(sums);
        adnb_int shape[MOST_RANK];
        uint64_t stride = 1;
        for (int axis = rank - 1; axis >= 0; stride *= shape[axis--]) {
            copy[SHAPE + axis].i = shape[axis] = buffer[SHAPE + axis].i;
            copy[SHAPE + rank + axis].i = stride;
        }
        copy[OWNER].p = allocate(&r->public, NULL, rank, shape, element_bytes(sums), ADNB_ZEROED, &copy[DATA].p);
    }
}

/* Kahan's step: adds `term` to `total`, and leaves in `term` what rounding lost, or 0 if the total is not finite. */
#define ADD_COMPENSATED(type, total, term) { \
    type before = total, after = before + term, lost = term - (after - before); \
    total = after; \
    term = lost - lost == 0 ? lost : 0; }

/* A cell that gets nothing is not written, because another thread of an enclosing loop may own it. */
#define ADD_ROW(type) \
    for (adnb_int k = 0; k < length; k++) \
        if (!fold) ((type *)to)[k * stride] += ((type *)from)[k]; \
        else if (((type *)from)[k] != 0) ADD_COMPENSATED(type, ((type *)to)[k * stride], ((type *)from)[k]) \
    break

/* Ints are added unsigned, so that they wrap. */
static void add_row(char element, char *restrict to, adnb_int stride, char *restrict from, adnb_int length, bool fold) {
    switch (element) {
    case 'd': ADD_ROW(double);
    case 'f': ADD_ROW(float);
    case 'l': ADD_ROW(uint64_t);
    case 'i': ADD_ROW(uint32_t);
    }
}

/* Adds the contiguous cells at `from` to the axes of `buffer` from `axis` on, and returns where those cells end.
   With `fold`, each of them is left holding the rounding error of its addition. */
static char *add_axes(const char *sum, const adnb_word *buffer, int axis, char *to, char *from, bool fold) {
    int rank = rank_of(sum), bytes = element_bytes(sum);
    adnb_int length = rank ? buffer[SHAPE + axis].i : 1, stride = rank ? buffer[SHAPE + rank + axis].i : 1;
    /* Short rows that lie end to end, such as points in space, are one long row. */
    if (axis + 2 == rank && stride == buffer[SHAPE + axis + 1].i && buffer[SHAPE + rank + axis + 1].i == 1)
        length *= stride, stride = 1, axis++;
    if (axis + 1 >= rank) {
        add_row(*sum, to, stride, from, length, fold);
        return from + length * bytes;
    }
    for (adnb_int k = 0; k < length; k++) from = add_axes(sum, buffer, axis + 1, to + k * stride * bytes, from, fold);
    return from;
}

/* Adds one chunk's copy of a sum to its buffer: the rows in slices [begin, end) of MERGE_SLICES. */
void merge_private_sum(const char *sum, const adnb_word *buffer, const adnb_word *copy, int begin, int end) {
    int rank = rank_of(sum), bytes = element_bytes(sum);
    if (!rank || !buffer[SHAPE + rank].i) { /* All its rows are the same memory, so one slice adds them all. */
        if (begin == 0) add_axes(sum, buffer, 0, buffer[DATA].p, copy[DATA].p, false);
        return;
    }
    adnb_word slice[SHAPE + 2 * MOST_RANK];
    memcpy(slice, buffer, words_of(sum) * sizeof *slice);
    adnb_int first = buffer[SHAPE].i * begin / MERGE_SLICES;
    slice[SHAPE].i = buffer[SHAPE].i * end / MERGE_SLICES - first;
    char *to = (char *)buffer[DATA].p + first * buffer[SHAPE + rank].i * bytes;
    add_axes(sum, slice, 0, to, (char *)copy[DATA].p + first * copy[SHAPE + rank].i * bytes, false);
}

/* Adds each copy to its buffer. The rounding errors stay in the copy, so the next block makes up for them. */
void fold_private_sums(const char *sums, const adnb_word *buffer, const adnb_word *copy) {
    for (; *sums; buffer += words_of(sums), copy += words_of(sums), sums += 2)
        add_axes(sums, buffer, 0, buffer[DATA].p, copy[DATA].p, true);
}

void free_private_sums(runner *r, const char *sums, const adnb_word *copy) {
    for (; *sums; copy += words_of(sums), sums += 2) release(&r->public, copy[OWNER].p);
}

/* `error` has a number for each letter, zero at first, which carries a sum's rounding error to the next call. */
void merge_partials(const char *letters, adnb_word *total, const adnb_word *partial, double *error) {
    for (; *letters; letters++, total++, partial++, error++) {
        bool replaces = false;
        switch (*letters) {
        case '+': *error += partial->f; ADD_COMPENSATED(double, total->f, *error); break;
        case 's': total->i = (uint64_t)total->i + (uint64_t)partial->i; break;
        case '<': replaces = partial->f < total->f || partial->f != partial->f; break;
        case '>': replaces = partial->f > total->f || partial->f != partial->f; break;
        case 'l': replaces = partial->i < total->i; break;
        case 'g': replaces = partial->i > total->i; break;
        }
        if (replaces) *total = *partial;
    }
}
