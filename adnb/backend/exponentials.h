/* exp and tanh on vectors of float64, for machines with fused multiply-adds. Unlike libmvec's they spill no
   registers, and have no slow path for the large negative arguments of a softmax. tanh takes half the time. */
typedef VECTOR(unsigned long long, VECTOR_BYTES / 8) bits64;
#define ALL(number) ((number) - (wide64){0})

/* Gives expm1(r) for x = n log(2) + r. The low bits of `*exponent` hold n + bias. */
static inline __attribute__((always_inline)) wide64 reduced_expm1(wide64 x, f64 bias, bits64 *exponent) {
    wide64 rounder = ALL(0x1.8p52 + bias), shifted = fma64(x, ALL(0x1.71547652b82fep0), rounder), n = shifted - rounder;
    wide64 r = fma64(n, ALL(-0x1.abc9e3b39803fp-56), fma64(n, ALL(-0x1.62e42fefa39efp-1), x)), square = r * r;
    *exponent = (bits64)shifted;
    /* Chebyshev's fit of (expm1(r) - r) / r^2, in two halves that the CPU works on together. */
    wide64 even = fma64(square, ALL(0x1.289185613a3d6p-22), ALL(0x1.a019b90d2ae7ap-16));
    wide64 odd = fma64(square, ALL(0x1.af38a9b0ec855p-26), ALL(0x1.71de0dae63bb3p-19));
    even = fma64(square, even, ALL(0x1.6c16c1788bd90p-10));
    odd = fma64(square, odd, ALL(0x1.a01a01a7c41d5p-13));
    even = fma64(square, even, ALL(0x1.5555555553d63p-5));
    odd = fma64(square, odd, ALL(0x1.11111111109b3p-7));
    even = fma64(square, even, ALL(0x1.0000000000001p-1));
    odd = fma64(square, odd, ALL(0x1.5555555555556p-3));
    return fma64(square, fma64(r, odd, even), r);
}

static inline wide64 exp_lanes(wide64 x) {
    BITS(x) over = x > 709.79, ordinary = ~(over | (x < -745.2));
    bits64 exponent;
    wide64 fraction = reduced_expm1(KEEP(ordinary, x), 2 * 1023, &exponent);
    /* In two factors, 2^n reaches the subnormals. */
    wide64 first = (wide64)(exponent >> 1 << 52), second = (wide64)(exponent - (exponent >> 1) << 52);
    return PICK(ordinary, fma64(fraction, first, first) * second, KEEP(over, ALL(__builtin_inf())));
}

static inline wide64 tanh_lanes(wide64 x) {
    bits64 sign = (bits64)x & 1ULL << 63, exponent;
    wide64 size = (wide64)((bits64)x ^ sign);
    wide64 fraction = reduced_expm1(PICK(size > 20, ALL(40.0), size + size), 1023, &exponent);
    wide64 scale = (wide64)(exponent << 52), growth = fma64(fraction, scale, scale - 1);
    return (wide64)((bits64)(growth / (growth + 2)) | sign);
}
