// Overwrites the right-hand side `x` with the solution; `c` and `d` are workspace.
static inline void solve_tridiagonal(const double* __restrict lower, const double* __restrict diagonal, const double* __restrict upper,
                                     double* __restrict x, double* __restrict c, double* __restrict d, long n) {
  c[0] = upper[0] / diagonal[0];
  d[0] = x[0] / diagonal[0];
  for (long i = 1; i < n; i++) {
    double pivot = diagonal[i] - lower[i] * c[i - 1];
    c[i] = upper[i] / pivot;
    d[i] = (x[i] - lower[i] * d[i - 1]) / pivot;
  }
  x[n - 1] = d[n - 1];
  for (long i = n - 2; i >= 0; i--) x[i] = d[i] - c[i] * x[i + 1];
}

static double objective(const double* __restrict conductivity, const double* __restrict rain, const double* __restrict initial,
                        const long* __restrict probes, const double* __restrict measured, long n, long steps, long count,
                        double dt, double dz) {
  double* __restrict u = (double*)calloc(n, 8);
  double* __restrict lower = (double*)calloc(n, 8);
  double* __restrict diagonal = (double*)calloc(n, 8);
  double* __restrict upper = (double*)calloc(n, 8);
  double* __restrict c = (double*)calloc(n, 8);
  double* __restrict d = (double*)calloc(n, 8);
  for (long i = 0; i < n; i++) u[i] = initial[i];
  double misfit = 0;
  for (long t = 0; t < steps; t++) {
    for (long i = 0; i < n - 1; i++) {
      double wet = 0.5 * (u[i] + u[i + 1]);
      upper[i] = lower[i + 1] = -dt / (dz * dz) * conductivity[i] * (0.1 + wet * wet);
    }
    for (long i = 0; i < n; i++) diagonal[i] = 1.0 - lower[i] - upper[i];
    u[0] += dt / dz * rain[t];
    solve_tridiagonal(lower, diagonal, upper, u, c, d, n);
    for (long k = 0; k < count; k++) {
      double gap = u[probes[k]] - measured[t * count + k];
      misfit += gap * gap;
    }
  }
  free(u), free(lower), free(diagonal), free(upper), free(c), free(d);
  return 0.5 * misfit;
}

template <class D0, class D1, class A, class B, class C, class E, class F>
void run(D0& d_conductivity, D1& d_rain, A& conductivity, B& rain, C& initial, E& probes, F& measured) {
  __enzyme_autodiff((void*)objective, enzyme_dup, (const double*)&conductivity, zeroed(d_conductivity),
                    enzyme_dup, (const double*)&rain, zeroed(d_rain), enzyme_const, (const double*)&initial,
                    enzyme_const, (const long*)&probes, enzyme_const, (const double*)&measured,
                    opaque(sizeof initial / 8), opaque(sizeof rain / 8), opaque(sizeof probes / 8),
                    enzyme_const, opaque_real(ARG_dt), enzyme_const, opaque_real(ARG_dz));
}
