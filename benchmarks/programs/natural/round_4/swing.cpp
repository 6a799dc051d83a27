constexpr int N = 10;  // generators

static inline void derivative(const double* x, const double* power, In inertia, In damping, In coupling, double* dx) {
  for (int i = 0; i < N; i++) {
    double electrical = 0;
    for (int j = 0; j < N; j++)
      if (j != i) electrical += coupling[N * i + j] * sin(x[i] - x[j]);
    dx[i] = x[N + i];
    dx[N + i] = (power[i] - electrical - damping[i] * x[N + i]) / inertia[i];
  }
}

static double objective(In inertia, In damping, In coupling, In dispatch, In starts, In shocks, long cases, double dt, long steps) {
  double cost = 0, total = 0;
  for (int i = 0; i < N; i++) total += inertia[i];
  for (long c = 0; c < cases; c++) {
    double x[2 * N], trial[2 * N], k1[2 * N], k2[2 * N], power[N];
    for (int i = 0; i < 2 * N; i++) x[i] = starts[2 * N * c + i];
    for (int i = 0; i < N; i++) power[i] = dispatch[i] + shocks[N * c + i];
    for (long t = 0; t < steps; t++) {
      derivative(x, power, inertia, damping, coupling, k1);
      for (int i = 0; i < 2 * N; i++) trial[i] = x[i] + dt * k1[i];
      derivative(trial, power, inertia, damping, coupling, k2);
      for (int i = 0; i < 2 * N; i++) x[i] += 0.5 * dt * (k1[i] + k2[i]);
      double centre = 0;
      for (int i = 0; i < N; i++) centre += inertia[i] * x[i];
      centre /= total;
      for (int i = 0; i < N; i++) cost += dt * (x[N + i] * x[N + i] + 0.1 * (x[i] - centre) * (x[i] - centre));
    }
  }
  return cost / cases;
}

template <class D0, class D1, class D2, class D3, class A, class B, class C, class E, class F, class G>
void run(D0& d_inertia, D1& d_damping, D2& d_coupling, D3& d_dispatch, A& inertia, B& damping, C& coupling, E& dispatch, F& starts, G& shocks) {
  __enzyme_autodiff((void*)objective, DUP(inertia), DUP(damping), DUP(coupling), DUP(dispatch), CONST(starts), CONST(shocks),
                    LENGTH(starts), enzyme_const, opaque_real(ARG_dt), opaque(ARG_steps));
}
