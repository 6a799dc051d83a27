/* The derivative of lgamma of order n + 1, which libm lacks. */
static f64 polygamma(f64 x, f64 n) {
    static const f64 pi = 3.14159265358979323846;
    static const f64 bernoulli[] = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6, -3617. / 510};
    int order = (int)n;
    f64 sign = order % 2 ? 1 : -1, factorial = __builtin_tgamma(n + 1);
    if (x != x || order > 62 || (x <= 0 && x == __builtin_floor(x))) return __builtin_nan("");
    if (x < 0) {
        /* Reflect. The derivatives of c = cot(y) are polynomials in c, since c' = -(1 + c^2). */
        f64 now[65] = {0, 1}, c = 1 / __builtin_tan(pi * (x - __builtin_round(x))), cotangent = 0;
        for (int step = 0; step < order; step++) {
            f64 below = 0;
            for (int k = 0; k < 64; k++) {
                f64 own = k * now[k];
                now[k] = -below - (k + 1) * now[k + 1];
                below = own;
            }
        }
        for (int k = order + 1; k >= 0; k--) cotangent = cotangent * c + now[k];
        return -sign * polygamma(1 - x, n) - __builtin_pow(pi, n + 1) * cotangent;
    }
    /* Step up to where the asymptotic series converges. */
    f64 sum = 0;
    for (; x < 16 + n; x++) sum += order ? factorial * __builtin_pow(x, -n - 1) : 1 / x;
    f64 term = order ? factorial * __builtin_pow(x, -n) : 1;
    sum += (order ? term / n : -__builtin_log(x)) + term / (2 * x);
    for (int k = 1; k <= 8; k++) {
        term *= (k == 1 ? 1 : 2 * k + n - 2) * (2 * k + n - 1) / ((2 * k - 1) * 2 * k * x * x);
        sum += bernoulli[k - 1] * term;
    }
    return sign * sum;
}
