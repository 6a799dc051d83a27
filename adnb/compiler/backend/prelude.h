/* What generated code is written in. Nearly all of it is macros, which cost the C compiler nothing until they are used.
   Their arguments are names or constants, so evaluating one twice is harmless. */
#if __FAST_MATH__ || __FINITE_MATH_ONLY__ || __ASSOCIATIVE_MATH__ || __RECIPROCAL_MATH__ || __NO_SIGNED_ZEROS__ || \
    __FLT_EVAL_METHOD__ == 1 || __FLT_EVAL_METHOD__ == 2
#error "adnb needs IEEE arithmetic, so remove -ffast-math, -Ofast and the like"
#endif
/* Without the registers, vectors would be passed in memory, where libmvec does not look. */
#if LIBMVEC_BYTES == 64 && !defined __AVX512F__ || LIBMVEC_BYTES == 32 && !defined __AVX__
#error "adnb needs the vector registers of its target, so choose an older CPU with ADNB_TARGET"
#endif

typedef double f64;
typedef float f32;
typedef __INT64_TYPE__ i64;
typedef __INT32_TYPE__ i32;
typedef _Bool b8;

#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define HIDDEN __attribute__((visibility("hidden")))
#define EXPORTED __attribute__((visibility("default")))
/* It is weak because two object files from the cache may both hold it. A cold one is compiled without optimisation. */
#define PIECE HIDDEN __attribute__((weak))
#define COLD_PIECE PIECE
#define QUOTED(text) #text
#define EXPANDED(macro) QUOTED(macro)
#define SYMBOL_PREFIX EXPANDED(__USER_LABEL_PREFIX__)
#define BUFFER(rank) struct { void *data; adnb_block *owner; i64 shape[rank], strides[rank]; }
typedef struct { void *data; adnb_block *owner; } buffer0;
typedef __typeof__(*((adnb_kernel *)0)->run) kernel_function;
#define IN(frame, place, type) (*(type *)((adnb_word *)(frame) + place))

/* Primitives, by the kind of their operands. */
#define chain_float(x, y) (RARELY((x) * (y) != (x) * (y)) && ((x) == 0 || (y) == 0) ? 0 : (x) * (y))
#define chain_add(fused, x, y, z) (RARELY((fused) != (fused)) && ((x) == 0 || (y) == 0) ? (z) : (fused))
#define min_int(x, y) ((y) < (x) ? (y) : (x))
#define max_int(x, y) ((y) > (x) ? (y) : (x))
#define min_float(x, y) (RARELY((y) != (y)) ? (y) : min_int(x, y))
#define max_float(x, y) (RARELY((y) != (y)) ? (y) : max_int(x, y))
#define span_int(x, y) ({ \
    i64 span; \
    RARELY(__builtin_sub_overflow(x, y, &span) || span < -__INT64_MAX__) ? ((y) < 0 ? 1 : -1) * __INT64_MAX__ : span; })
#define common_length_int(x, y) ((x) == 1 ? (y) : (x))
#define broadcasts_int(x, y) ((x) == (y) || (x) == 1 || (y) == 1)
#define stretch_int(x, y, z) ((y) == 1 ? 0 : (x))
#define slice_length_int(length, ...) (length)
#define abs_int(x) ((x) < 0 ? -(x) : (x))
#define abs_float __builtin_fabs
#define sign_float(x) ((x) != (x) ? (x) : ((x) > 0) - ((x) < 0))
#define square_float(x, y) ((x) * (x))
#define floor_float __builtin_floor
#define ceil_float __builtin_ceil
#define sqrt_float __builtin_sqrt
#define root_float(x, y) (RARELY((y) != 0) ? (y) : sqrt_float(x))
#define out_of_range_float(x, y) (((x) < (y)) | ((x) == __builtin_inff()))
#define inverse_power_float(p, x, n) (1 / (p))
#define half_power_float(p, x, n) (p)
#define radicand_float(x) (RARELY((x) == -__builtin_inff()) ? -(x) : (x) + 0)
#define matters_float(x) ((x) != 0)
#define not_bool(x) (!(x))
#define likely_bool(x) (x)
#define within_int(x, y) ((__UINT64_TYPE__)(x) < (__UINT64_TYPE__)(y))
/* The first test is that of the bounds check which follows, so that the usual path makes it once. */
#define wrap_index_int(x, y) (RARELY(!within_int(x, y)) ? (x) + ((x) >> 63 & (y)) : (x))
#define add_modulo_int(x, y, z) MODULO(add, +, x, y, z)
#define mul_modulo_int(x, y, z) MODULO(mul, *, x, y, z)
/* The result is at most half of the largest int, which leaves room to add a counter to it. */
#define MODULO(name, operator, x, y, z) ({ \
    __typeof__(z) exact; \
    i64 room = (i64)1 << (8 * sizeof(exact) - 2); \
    RARELY(__builtin_##name##_overflow(x, y, &exact) || !within_int(exact + room, 2 * UNSIGNED(room))) \
        ? (__typeof__(z))nearest_remainder((__int128)(x) operator (y), z) : exact; })
#define truncdiv_int(x, y) (RARELY((y) == 0) ? 0 : RARELY((y) == -1) ? -(x) : (x) / (y))
#define REMAINDER(x, y) (RARELY((y) == 0 || (y) == -1) ? 0 : (x) % (y))
#define floordiv_int(x, y) (truncdiv_int(x, y) - (REMAINDER(x, y) != 0 && ((x) ^ (y)) < 0))
#define mod_int(x, y) \
    (!__builtin_constant_p(y) && (y) > 0 && within_int(x, y) ? (x) \
     : REMAINDER(x, y) + (REMAINDER(x, y) != 0 && ((x) ^ (y)) < 0 ? (y) : 0))
#define UNSIGNED(x) (sizeof(x) == 4 ? (__UINT64_TYPE__)(__UINT32_TYPE__)(x) : (__UINT64_TYPE__)(x))
#define shl_int(x, y) (within_int(y, 8 * sizeof(x)) ? UNSIGNED(x) << (y) : 0)
#define lshr_int(x, y) (within_int(y, 8 * sizeof(x)) ? UNSIGNED(x) >> (y) : 0)
#define shr_int(x, y) ((x) >> (within_int(y, 8 * sizeof(x)) ? (y) : 8 * sizeof(x) - 1))
#define truncate_i64(x) ((x) >= -0x1p63 && (x) < 0x1p63 ? (i64)(x) : -__INT64_MAX__ - 1)
#define truncate_i32(x) ((x) > -2147483649.0 && (x) < 0x1p31 ? (i32)(x) : -__INT32_MAX__ - 1)

static inline f64 sech2_float(f64 x) {
    f64 e = __builtin_exp(-2 * __builtin_fabs(x));
    return 4 * e / ((1 + e) * (1 + e));
}

static inline f64 mod_float(f64 x, f64 y) {
    f64 r = __builtin_fmod(x, y);
    return r == 0 ? __builtin_copysign(0, y) : (r < 0) != (y < 0) ? r + y : r;
}

/* Consistent with `mod_float`, which floor(x / y) is not: 1 // 0.1 is 9. */
static inline f64 floordiv_float(f64 x, f64 y) {
    if (y == 0) return x / y;
    f64 r = __builtin_fmod(x, y), q = __builtin_round((x - r) / y) - (r != 0 && (r < 0) != (y < 0));
    return q == 0 ? __builtin_copysign(0, x / y) : q;
}

/* The int nearest to 0 that has the remainder of x. `%` on 128 bits would call libgcc, which is not linked, so this is
   long division by digits of 32 bits. A double finds each digit of the quotient to within 1. */
static __attribute__((noinline, unused)) i64 nearest_remainder(__int128 x, i64 modulus) {
    if (modulus == 0) return 0;
    unsigned __int128 size = x < 0 ? -x : x;
    __UINT64_TYPE__ m = modulus < 0 ? -UNSIGNED(modulus) : UNSIGNED(modulus), r = (__UINT64_TYPE__)(size >> 64) % m;
    for (int shift = 32; shift >= 0; shift -= 32) {
        __UINT32_TYPE__ digit = size >> shift;
        i64 quotient = ((i64)r * 0x1p32 + digit) / m;
        __int128 rest = ((__int128)r << 32) + digit - (__int128)quotient * m;
        r = rest < 0 ? rest + m : rest >= m ? rest - m : rest;
    }
    r -= r > m / 2 ? m : 0;
    return x < 0 ? -r : r;
}

/* The distance between two int64s, and the size of one, always fit an unsigned int. */
static inline i64 range_length_int(i64 start, i64 stop, i64 step) {
    if (step == 0 || (step > 0 ? start >= stop : start <= stop)) return 0;
    __UINT64_TYPE__ distance = UNSIGNED(stop) - UNSIGNED(start), stride = step;
    __UINT64_TYPE__ last = step > 0 ? (distance - 1) / stride : (-distance - 1) / -stride;
    return last < __INT64_MAX__ ? (i64)last + 1 : __INT64_MAX__;
}

/* With room for s more states, and no window run more than r times, C(s + r + 1, r) windows can be reversed. */
static inline i64 binomial_step_int(i64 windows, i64 room) {
    if (room <= 0) return windows - 1;
    f64 fewer = 0, reach = 1, r = 0;
    while (reach < windows) {
        fewer = reach;
        r++;
        reach = reach * (room + r + 1) / r;
    }
    /* What lies beyond the new state has to be reversed with one state less. */
    i64 step = windows - (i64)(reach - fewer), cheaper = fewer * (r - 1) / (room + r);
    return min_int(max_int(max_int(step, cheaper), 1), windows - 1);
}

/* Memory. */
#define RETAIN(b) if ((b).owner) __atomic_fetch_add(&(b).owner->references, 1, __ATOMIC_RELAXED)
#define RELEASE(b) if ((b).owner) t->services->release(t, (b).owner)
#define ALLOCATE(b, site, bytes, flags, rank, ...) { \
    void *data; \
    (b).owner = t->services->allocate(t, site, rank, (i64[]){__VA_ARGS__}, bytes, flags, &data); \
    (b).data = data; }
/* `cells` is a double, which cannot overflow. */
#define SCRATCH(b, cells, site, bytes, flags, rank, ...) \
    if (RARELY((cells) * bytes > (f64)(t->arena_end - t->arena - 64))) ALLOCATE(b, site, bytes, flags, rank, __VA_ARGS__) \
    else { \
        i64 size = (i64)(cells) * bytes; \
        (b).data = t->arena; \
        t->arena += (size + 63) & -64; \
        if (flags) __builtin_memset((b).data, 0, size); }
#define MAKE_ROOM(tape, bytes) if (RARELY(tape->end - tape->top < (i64)(bytes))) t->services->grow(t, tape, bytes)
/* gcc would `memcpy` a vector in halves, and the next use of it would wait for them. */
#define AT_TOP(x) ((struct __attribute__((packed)) { __typeof__(x) cell; } *)top)->cell
#define PUSH(x) AT_TOP(x) = x, top += sizeof(x)
#define POP(x) top -= sizeof(x), x = AT_TOP(x)
#define PUT(words, b) __builtin_memcpy(words, &b, sizeof(b))
#define GET(b, words) __builtin_memcpy(&b, words, sizeof(b))
#define ATTEND if (RARELY(t->attention)) t->services->attend(t)

static __attribute__((noinline, noreturn, cold, unused)) void fail_with_ints(adnb_thread *t, const char *site, i64 x, i64 y) {
    t->services->fail(t, site, (adnb_word[]){{.i = x}, {.i = y}});
}
