struct Vec { double x, y, z; };
static inline Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Vec operator*(double k, Vec a) { return {k * a.x, k * a.y, k * a.z}; }
static inline Vec operator*(Vec a, Vec b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
static inline Vec operator/(Vec a, Vec b) { return {a.x / b.x, a.y / b.y, a.z / b.z}; }
static inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline Vec cross(Vec a, Vec b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
static inline Vec load(const double* p) { return {p[0], p[1], p[2]}; }
static inline Vec apply(const double* m, Vec a) { return {dot(load(m), a), dot(load(m + 3), a), dot(load(m + 6), a)}; }

static double objective(In Kp, In Kd, In inertia, In q0, In omega0, long cases, long steps, double max_torque, double dt) {
  double cost = 0;
  Vec J = load(inertia);
  for (long c = 0; c < cases; c++) {
    double s = q0[4 * c];
    Vec v = load(q0 + 4 * c + 1), omega = load(omega0 + 3 * c);
    for (long t = 0; t < steps; t++) {
      Vec u = (-1 / max_torque) * (apply(Kp, v) + apply(Kd, omega)), torque = max_torque * Vec{tanh(u.x), tanh(u.y), tanh(u.z)};
      omega = omega + dt * (torque - cross(omega, J * omega)) / J;
      double s1 = s - 0.5 * dt * dot(v, omega);
      Vec v1 = v + 0.5 * dt * (s * omega + cross(v, omega));
      double k = 1 / sqrt(s1 * s1 + dot(v1, v1));
      s = k * s1, v = k * v1;
      cost += dt * (1 - s * s + 0.5 * dot(omega, omega) + 0.05 * dot(torque, torque));
    }
  }
  return cost / cases;
}

template <class D0, class D1, class D2, class A, class B, class C, class E, class F>
void run(D0& d_Kp, D1& d_Kd, D2& d_inertia, A& Kp, B& Kd, C& inertia, E& q0, F& omega0) {
  __enzyme_autodiff((void*)objective, DUP(Kp), DUP(Kd), DUP(inertia), CONST(q0), CONST(omega0), LENGTH(q0), opaque(ARG_steps),
                    enzyme_const, opaque_real(ARG_max_torque), enzyme_const, opaque_real(ARG_dt));
}
