constexpr double GAMMA = 1.4;
struct Cell { double rho, momentum, energy; };
static inline Cell operator+(Cell a, Cell b) { return {a.rho + b.rho, a.momentum + b.momentum, a.energy + b.energy}; }
static inline Cell operator-(Cell a, Cell b) { return {a.rho - b.rho, a.momentum - b.momentum, a.energy - b.energy}; }
static inline Cell operator*(double k, Cell a) { return {k * a.rho, k * a.momentum, k * a.energy}; }

static inline Cell physical_flux(Cell q, double& speed) {
  double u = q.momentum / q.rho, p = (GAMMA - 1) * (q.energy - 0.5 * q.momentum * u);
  speed = fabs(u) + sqrt(GAMMA * p / q.rho);
  return {q.momentum, q.momentum * u + p, (q.energy + p) * u};
}

static double objective(In primitive, In density, long n, double ratio, long steps) {
  Cell *U = (Cell*)calloc(n + 2, sizeof(Cell)), *F = (Cell*)calloc(n + 1, sizeof(Cell));
  for (long i = 0; i < n; i++) {
    double rho = primitive[i], u = primitive[n + i], p = primitive[2 * n + i];
    U[i + 1] = {rho, rho * u, p / (GAMMA - 1) + 0.5 * rho * u * u};
  }
  for (long step = 0; step < steps; step++) {
    U[0] = {U[1].rho, -U[1].momentum, U[1].energy};
    U[n + 1] = {U[n].rho, -U[n].momentum, U[n].energy};
    for (long i = 0; i <= n; i++) {
      double s_left, s_right;
      Cell f_left = physical_flux(U[i], s_left), f_right = physical_flux(U[i + 1], s_right);
      F[i] = 0.5 * (f_left + f_right) - 0.5 * (s_left >= s_right ? s_left : s_right) * (U[i + 1] - U[i]);
    }
    for (long i = 1; i <= n; i++) U[i] = U[i] - ratio * (F[i] - F[i - 1]);
  }
  double misfit = 0;
  for (long i = 0; i < n; i++) misfit += (U[i + 1].rho - density[i]) * (U[i + 1].rho - density[i]);
  free(U), free(F);
  return misfit / n;
}

template <class D, class A, class B> void run(D& d_primitive, A& primitive, B& density) {
  __enzyme_autodiff((void*)objective, DUP(primitive), CONST(density), LENGTH(density), enzyme_const, opaque_real(ARG_ratio), opaque(ARG_steps));
}
