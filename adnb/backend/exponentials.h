/* exp and tanh on vectors, for machines with fused multiply-adds. Unlike libmvec's they spill no registers,
   and have no slow path for the large negative arguments of a softmax. Each takes one vector or two, in place: a step
   has to wait for the one before, and the CPU cannot look far enough ahead to find the other vector's by itself. */
typedef VECTOR(unsigned long long, VECTOR_BYTES / 8) bits64;
#define ALL(number) ((number) - (wide64){0})
#define INLINE static inline __attribute__((always_inline))
#define STEP(...) { enum { p }; __VA_ARGS__; } if (count > 1) { enum { p = 1 }; __VA_ARGS__; }
#define ON_ONE_LANE(function, wide, x) ({ wide one[2] = {(x) - (wide){0}}; function(1, one); one[0][0]; })

/* For x = n log(2) + r, leaves expm1(r) in x. The low bits of `exponent` hold n + bias. */
INLINE void reduced_expm1(int count, wide64 *x, f64 bias, bits64 *exponent) {
    wide64 rounder = ALL(0x1.8p52 + bias), n[2], square[2], even[2], odd[2];
    STEP(exponent[p] = (bits64)fma64(x[p], ALL(0x1.71547652b82fep0), rounder))
    STEP(n[p] = (wide64)exponent[p] - rounder)
    STEP(x[p] = fma64(n[p], ALL(-0x1.62e42fefa39efp-1), x[p]))
    STEP(x[p] = fma64(n[p], ALL(-0x1.abc9e3b39803fp-56), x[p]))
    STEP(square[p] = x[p] * x[p], even[p] = ALL(0x1.289185613a3d6p-22), odd[p] = ALL(0x1.af38a9b0ec855p-26))
    /* Chebyshev's fit of (expm1(r) - r) / r^2, in two halves that the CPU works on together. */
#define TERMS(a, b) STEP(even[p] = fma64(square[p], even[p], ALL(a)), odd[p] = fma64(square[p], odd[p], ALL(b)))
    TERMS(0x1.a019b90d2ae7ap-16, 0x1.71de0dae63bb3p-19)
    TERMS(0x1.6c16c1788bd90p-10, 0x1.a01a01a7c41d5p-13)
    TERMS(0x1.5555555553d63p-5, 0x1.11111111109b3p-7)
    TERMS(0x1.0000000000001p-1, 0x1.5555555555556p-3)
    STEP(even[p] = fma64(x[p], odd[p], even[p]))
    STEP(x[p] = fma64(square[p], even[p], x[p]))
}

INLINE void exp_lanes(int count, wide64 *x) {
    BITS(*x) under[2];
    bits64 exponent[2];
    wide64 first[2];
    STEP(under[p] = x[p] < -745.2, x[p] = KEEP(~under[p], least64(ALL(710.0), x[p])))
    reduced_expm1(count, x, 2 * 1023, exponent);
    /* In two factors, 2^n reaches the subnormals and infinity. */
    STEP(first[p] = (wide64)(exponent[p] >> 1 << 52), x[p] = fma64(x[p], first[p], first[p]))
    STEP(x[p] *= KEEP(~under[p], (wide64)(exponent[p] - (exponent[p] >> 1) << 52)))
}

INLINE void tanh_lanes(int count, wide64 *x) {
    bits64 sign[2], exponent[2];
    STEP(sign[p] = (bits64)x[p] & 1ULL << 63, x[p] = (wide64)((bits64)x[p] ^ sign[p]))
    STEP(x[p] = least64(ALL(40.0), x[p] + x[p]))
    reduced_expm1(count, x, 1023, exponent);
    STEP(wide64 scale = (wide64)(exponent[p] << 52); x[p] = fma64(x[p], scale, scale - 1))
    STEP(x[p] = (wide64)((bits64)(x[p] / (x[p] + 2)) | sign[p]))
}

/* The same in float32. */
typedef VECTOR(unsigned, VECTOR_BYTES / 4) bits32;
#define ALL32(number) ((f32)(number) - (wide32){0})

INLINE void reduced_expm1f(int count, wide32 *x, f32 bias, bits32 *exponent) {
    wide32 rounder = ALL32(0x1.8p23f + bias), n[2], sum[2];
    STEP(exponent[p] = (bits32)fma32(x[p], ALL32(0x1.715476p0), rounder))
    STEP(n[p] = (wide32)exponent[p] - rounder)
    STEP(x[p] = fma32(n[p], ALL32(-0x1.62e43p-1), x[p]))
    STEP(x[p] = fma32(n[p], ALL32(0x1.05c61p-29), x[p]))
    STEP(sum[p] = fma32(x[p], ALL32(0x1.6d1186p-10), ALL32(0x1.120becp-7)))
    STEP(sum[p] = fma32(x[p], sum[p], ALL32(0x1.555518p-5)))
    STEP(sum[p] = fma32(x[p], sum[p], ALL32(0x1.5554dcp-3)))
    STEP(sum[p] = fma32(x[p], sum[p], ALL32(0x1p-1)))
    STEP(x[p] = fma32(x[p] * x[p], sum[p], x[p]))
}

INLINE void expf_lanes(int count, wide32 *x) {
    BITS(*x) under[2];
    bits32 exponent[2];
    wide32 first[2];
    STEP(under[p] = x[p] < -104.0f, x[p] = KEEP(~under[p], least32(ALL32(89), x[p])))
    reduced_expm1f(count, x, 2 * 127, exponent);
    STEP(first[p] = (wide32)(exponent[p] >> 1 << 23), x[p] = fma32(x[p], first[p], first[p]))
    STEP(x[p] *= KEEP(~under[p], (wide32)(exponent[p] - (exponent[p] >> 1) << 23)))
}

INLINE void tanhf_lanes(int count, wide32 *x) {
    bits32 sign[2], exponent[2];
    STEP(sign[p] = (bits32)x[p] & 1U << 31, x[p] = (wide32)((bits32)x[p] ^ sign[p]))
    STEP(x[p] = least32(ALL32(20), x[p] + x[p]))
    reduced_expm1f(count, x, 127, exponent);
    STEP(wide32 scale = (wide32)(exponent[p] << 23); x[p] = fma32(x[p], scale, scale - 1))
    STEP(x[p] = (wide32)((bits32)(x[p] / (x[p] + 2)) | sign[p]))
}
