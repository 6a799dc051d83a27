/* Copies rows of memory to scratch that holds them side by side, one on each lane, a square block at a time. */
#define LOWER(width, half, l) ((l) & (half) ? (width) + (l) - (half) : (l))
#define UPPER(width, half, l) ((l) & (half) ? (width) + (l) : ((l) + (half)) % (width))
#define LIST2(f, ...) f(__VA_ARGS__, 0), f(__VA_ARGS__, 1)
#define LIST4(f, ...) LIST2(f, __VA_ARGS__), f(__VA_ARGS__, 2), f(__VA_ARGS__, 3)
#define LIST8(f, ...) LIST4(f, __VA_ARGS__), f(__VA_ARGS__, 4), f(__VA_ARGS__, 5), f(__VA_ARGS__, 6), f(__VA_ARGS__, 7)
#define LIST16(f, ...) LIST8(f, __VA_ARGS__), f(__VA_ARGS__, 8), f(__VA_ARGS__, 9), f(__VA_ARGS__, 10), \
    f(__VA_ARGS__, 11), f(__VA_ARGS__, 12), f(__VA_ARGS__, 13), f(__VA_ARGS__, 14), f(__VA_ARGS__, 15)

/* Swaps the two off-diagonal quarters of each square of side 2 * half. */
#define SWAP_QUARTERS(bits, width, half) if (half < width) EACH_LANE(width) if (!(l & half)) { \
    wide##bits x = block[l], y = block[l + half]; \
    block[l] = SHUFFLE(x, y, mask##bits, LIST##width(LOWER, width, half)); \
    block[l + half] = SHUFFLE(x, y, mask##bits, LIST##width(UPPER, width, half)); }

/* The last block overlaps the one before, so there is no remainder. The next rows are prefetched. */
#define TRANSPOSE(bits, width, parts, target, source, stride, length) \
    for (i64 part = 0; part < parts; part++) { \
        wide##bits *to = (wide##bits *)(target) + part; \
        const f##bits *from = (const f##bits *)(source) + part * width * (stride); \
        if ((length) < width) \
            for (i64 k = 0; k < (length); k++) to[k * parts] = EACH(*to, from[l * (stride) + k]); \
        else for (i64 start = 0; start < (length); start += width) { \
            i64 k = min_int(start, (length) - width); \
            wide##bits block[width]; \
            EACH_LANE(width) block[l] = *(const wide##bits *)(from + l * (stride) + k); \
            EACH_LANE(width) __builtin_prefetch(from + (l + parts * width) * (stride) + k); \
            SWAP_QUARTERS(bits, width, 1) SWAP_QUARTERS(bits, width, 2) \
            SWAP_QUARTERS(bits, width, 4) SWAP_QUARTERS(bits, width, 8) \
            EACH_LANE(width) to[(k + l) * parts] = block[l]; \
        } \
    }

/* The way back, from scratch to rows of memory. */
#define TRANSPOSE_OUT(bits, width, parts, target, source, stride, length) \
    for (i64 part = 0; part < parts; part++) { \
        const wide##bits *from = (const wide##bits *)(source) + part; \
        f##bits *to = (f##bits *)(target) + part * width * (stride); \
        if ((length) < width) \
            for (i64 k = 0; k < (length); k++) { EACH_LANE(width) to[l * (stride) + k] = from[k * parts][l]; } \
        else for (i64 start = 0; start < (length); start += width) { \
            i64 k = min_int(start, (length) - width); \
            wide##bits block[width]; \
            EACH_LANE(width) block[l] = from[(k + l) * parts]; \
            SWAP_QUARTERS(bits, width, 1) SWAP_QUARTERS(bits, width, 2) \
            SWAP_QUARTERS(bits, width, 4) SWAP_QUARTERS(bits, width, 8) \
            EACH_LANE(width) *(wide##bits *)(to + l * (stride) + k) = block[l]; \
        } \
    }
