struct State { double gut, central, tissue; };
static inline State operator+(State a, State b) { return {a.gut + b.gut, a.central + b.central, a.tissue + b.tissue}; }
static inline State operator*(double k, State a) { return {k * a.gut, k * a.central, k * a.tissue}; }

static inline State rates(State y, const double p[6]) {
  double ka = p[0], vmax = p[1], km = p[2], v1 = p[3], q = p[4], v2 = p[5];
  double c1 = y.central / v1, c2 = y.tissue / v2, exchange = q * (c1 - c2);
  return {-ka * y.gut, ka * y.gut - vmax * c1 / (km + c1) - exchange, exchange};
}

static inline State rk4(State y, const double p[6], double h) {
  State k1 = rates(y, p), k2 = rates(y + 0.5 * h * k1, p), k3 = rates(y + 0.5 * h * k2, p), k4 = rates(y + h * k3, p);
  return y + h / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4);
}

static double objective(const double* __restrict theta, const double* __restrict eta, const double* __restrict omega,
                        const double* __restrict error, const double* __restrict times, const double* __restrict doses,
                        const double* __restrict observed, long subjects, long visits, long substeps) {
  double nll = 0;
  for (long s = 0; s < subjects; s++) {
    double p[6], t = 0;
    for (int i = 0; i < 6; i++) p[i] = exp(theta[i] + omega[i] * eta[6 * s + i]);
    State y = {0, 0, 0};
    for (long k = s * visits; k < (s + 1) * visits; k++) {
      y.gut += doses[k];
      double h = (times[k] - t) / substeps;
      for (long i = 0; i < substeps; i++) y = rk4(y, p, h);
      t = times[k];
      double predicted = y.central / p[3], gap = observed[k] - predicted;
      double variance = error[0] * error[0] + error[1] * predicted * error[1] * predicted;
      nll += 0.5 * (gap * gap / variance + log(variance));
    }
    for (int i = 0; i < 6; i++) nll += 0.5 * eta[6 * s + i] * eta[6 * s + i];
  }
  return nll;
}

template <class D0, class D1, class D2, class D3, class A, class B, class C, class E, class F, class G, class H>
void run(D0& d_theta, D1& d_eta, D2& d_omega, D3& d_error, A& theta, B& eta, C& omega, E& error, F& times, G& doses, H& observed) {
  __enzyme_autodiff((void*)objective, enzyme_dup, (const double*)&theta, zeroed(d_theta), enzyme_dup, (const double*)&eta, zeroed(d_eta),
                    enzyme_dup, (const double*)&omega, zeroed(d_omega), enzyme_dup, (const double*)&error, zeroed(d_error),
                    enzyme_const, (const double*)&times, enzyme_const, (const double*)&doses, enzyme_const, (const double*)&observed,
                    opaque(sizeof eta / 48), opaque(sizeof times / 8 / (sizeof eta / 48)), opaque(ARG_substeps));
}
