constexpr double TAU = 6.283185307179586;
struct Root { double anomaly, s, c; };

// Newton's iteration runs on constants; only one last step, at the root, is differentiated.
// A step below 1e-7 leaves an error near 1e-14, and turns the sine and cosine to first order.
__attribute__((noinline, enzyme_inactive))
static Root root(double mean, double ecc) {
  double anomaly = mean + ecc * sin(mean);
  for (int i = 1;; i++) {
    double s = sin(anomaly), c = cos(anomaly), step = (anomaly - ecc * s - mean) / (1 - ecc * c);
    anomaly -= step;
    if (fabs(step) < 1e-7 || i == 30) return {anomaly, s - c * step, c + s * step};
  }
}

template <int PLANETS>
static double objective(In orbits, In offset, In jitter, In times, In velocity, In sigma,
                        const long* __restrict instrument, long count) {
  // With E the eccentric anomaly, a planet adds (along cos E - across sin E) / (1 - ecc cos E).
  double frequency[PLANETS], along[PLANETS], across[PLANETS], nll = 0;
  UNROLL for (int p = 0; p < PLANETS; p++) {
    const double* orbit = orbits + 5 * p;
    double squeeze = 1 - orbit[2] * orbit[2];
    frequency[p] = 1 / orbit[0];
    along[p] = orbit[1] * squeeze * cos(orbit[3]);
    across[p] = orbit[1] * sqrt(squeeze) * sin(orbit[3]);
  }
  for (long i = 0; i < count; i++) {
    long k = instrument[i];
    double gap = velocity[i] - offset[k], variance = sigma[i] * sigma[i] + jitter[k] * jitter[k];
    UNROLL for (int p = 0; p < PLANETS; p++) {
      double ecc = orbits[5 * p + 2], turns = (times[i] - orbits[5 * p + 4]) * frequency[p];
      double mean = TAU * (turns - floor(turns));
      Root at = root(mean, ecc);
      double step = (at.anomaly - ecc * at.s - mean) / (1 - ecc * at.c);
      double s = at.s - at.c * step, c = at.c + at.s * step;
      gap -= (along[p] * c - across[p] * s) / (1 - ecc * c);
    }
    nll += gap * gap / variance + log(TAU * variance);
  }
  return 0.5 * nll;
}

template <class D0, class D1, class D2, class A, class B, class C, class E, class F, class G, class H>
void run(D0& d_orbits, D1& d_offset, D2& d_jitter, A& orbits, B& offset, C& jitter, E& times, F& velocity, G& sigma,
         H& instrument) {
  __enzyme_autodiff((void*)objective<sizeof(A) / sizeof(double[5])>, DUP(orbits), DUP(offset), DUP(jitter),
                    CONST(times), CONST(velocity), CONST(sigma), enzyme_const, (const long*)&instrument, LENGTH(times));
}
