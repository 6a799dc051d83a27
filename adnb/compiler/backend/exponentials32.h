/* exp, tanh and sech2 in float32, by the same steps as in exponentials64.h. */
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

INLINE void decay_off(int count, wide32 *x, wide32 *decay) {
    bits32 exponent[2];
    STEP(x[p] = greatest32(ALL32(-89.5), (wide32)((bits32)(x[p] + x[p]) | 1U << 31)))
    reduced_expm1f(count, x, 127 + 2, exponent);
    STEP(wide32 scale = (wide32)(exponent[p] << 23);
         decay[p] = fma32(x[p], scale, scale), x[p] = fma32(-x[p], scale, 4 - scale))
}

INLINE void tanhf_lanes(int count, wide32 *x) {
    bits32 sign[2];
    wide32 decay[2];
    STEP(sign[p] = (bits32)x[p] & 1U << 31)
    decay_off(count, x, decay);
    STEP(x[p] = (wide32)((bits32)(x[p] * (1 / (8 - x[p]))) | sign[p]))
}

INLINE void sech2f_lanes(int count, wide32 *x) {
    wide32 decay[2];
    decay_off(count, x, decay);
    STEP(wide32 ratio = 4 * (1 / (8 - x[p])); x[p] = decay[p] * (ratio * ratio))
}
