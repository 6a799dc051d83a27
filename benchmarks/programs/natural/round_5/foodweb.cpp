constexpr int ALGAE = 12, GRAZERS = 6, N = ALGAE + GRAZERS, PARAMETERS = 3 * N + GRAZERS + GRAZERS * ALGAE;

static inline void growth(double t, const double* x, const double* p, double* dx) {
  const double *r = p + N, *crowding = p + 2 * N, *handling = p + 3 * N, *attack = handling + GRAZERS;
  double light = 1 + 0.4 * sin(2 * 3.141592653589793 * t / 36.5);
  for (int i = 0; i < ALGAE; i++) dx[i] = x[i] * (light * r[i] - crowding[i] * x[i]) + 1e-3;
  for (int g = 0; g < GRAZERS; g++) {
    int z = ALGAE + g;
    double food = 0;
    for (int i = 0; i < ALGAE; i++) food += attack[ALGAE * g + i] * x[i];
    double effort = x[z] / (1 + handling[g] * food);
    for (int i = 0; i < ALGAE; i++) dx[i] -= effort * attack[ALGAE * g + i] * x[i];
    dx[z] = 0.4 * effort * food - x[z] * (r[z] + crowding[z] * x[z]) + 1e-3;
  }
}

static double objective(In log_p, In counts, long steps, double dt) {
  double p[PARAMETERS], x[N], y[N], k1[N], k2[N], k3[N], k4[N], loss = 0;
  for (int i = 0; i < PARAMETERS; i++) p[i] = exp(log_p[i]);
  for (int i = 0; i < N; i++) x[i] = p[i];
  for (long step = 0; step < steps; step++) {
    double t = step * dt;
    growth(t, x, p, k1);
    for (int i = 0; i < N; i++) y[i] = x[i] + dt / 2 * k1[i];
    growth(t + dt / 2, y, p, k2);
    for (int i = 0; i < N; i++) y[i] = x[i] + dt / 2 * k2[i];
    growth(t + dt / 2, y, p, k3);
    for (int i = 0; i < N; i++) y[i] = x[i] + dt * k3[i];
    growth(t + dt, y, p, k4);
    for (int i = 0; i < N; i++) {
      x[i] += dt * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]) / 6;
      double gap = sqrt(x[i]) - sqrt(counts[N * step + i]);
      loss += gap * gap;
    }
  }
  return loss / (steps * N);
}

template <class D, class A, class B> void run(D& d_log_p, A& log_p, B& counts) {
  __enzyme_autodiff((void*)objective, DUP(log_p), CONST(counts), LENGTH(counts), enzyme_const, opaque_real(ARG_dt));
}
