/* exp, tanh and sech2 in float64: see exponentials.h. */
typedef VECTOR(unsigned long long, VECTOR_BYTES / 8) bits64;
#define ALL(number) ((number) - (wide64){0})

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

/* With e = exp(-2|x|), leaves 4 (1 - e) in x and 4 e in `decay`, neither of which cancels. The factor 4 keeps `decay`
   normal for as long as sech2 is; at the clamp it is 0. The C compiler shares this, and the reciprocal that
   follows, between tanh and sech2 of one x. */
INLINE void decay_of(int count, wide64 *x, wide64 *decay) {
    bits64 exponent[2];
    STEP(x[p] = greatest64(ALL(-710.5), (wide64)((bits64)(x[p] + x[p]) | 1ULL << 63)))
    reduced_expm1(count, x, 1023 + 2, exponent);
    STEP(wide64 scale = (wide64)(exponent[p] << 52);
         decay[p] = fma64(x[p], scale, scale), x[p] = fma64(-x[p], scale, 4 - scale))
}

INLINE void tanh_lanes(int count, wide64 *x) {
    bits64 sign[2];
    wide64 decay[2];
    STEP(sign[p] = (bits64)x[p] & 1ULL << 63)
    decay_of(count, x, decay);
    STEP(x[p] = (wide64)((bits64)(x[p] * (1 / (8 - x[p]))) | sign[p]))
}

INLINE void sech2_lanes(int count, wide64 *x) {
    wide64 decay[2];
    decay_of(count, x, decay);
    STEP(wide64 ratio = 4 * (1 / (8 - x[p])); x[p] = decay[p] * (ratio * ratio))
}
