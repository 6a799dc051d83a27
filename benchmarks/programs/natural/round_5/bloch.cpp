struct Vec3 { double x, y, z; };
static inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vec3 operator*(double k, Vec3 a) { return {k * a.x, k * a.y, k * a.z}; }
static inline double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline Vec3 cross(Vec3 a, Vec3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }

static inline Vec3 rotate(Vec3 m, Vec3 field, double dt) {
  double strength = sqrt(dot(field, field) + 1e-12), c = cos(strength * dt), s = sin(strength * dt);
  Vec3 axis = (1 / strength) * field;
  return c * m + s * cross(m, axis) + ((1 - c) * dot(axis, m)) * axis;
}

static double objective(In rf, In gradient, In position, In b1, In t2, In target, long spins, long samples, double t1, double dt) {
  double error = 0, power = 0, e1 = exp(-dt / t1);
  for (long s = 0; s < spins; s++) {
    Vec3 m = {0, 0, 1};
    double e2 = exp(-dt / t2[s]);
    for (long t = 0; t < samples; t++) {
      m = rotate(m, {b1[s] * rf[t], b1[s] * rf[samples + t], gradient[t] * position[s]}, dt);
      m = {m.x * e2, m.y * e2, 1 + (m.z - 1) * e1};
    }
    Vec3 gap = {m.x - target[s], m.y - target[spins + s], m.z - target[2 * spins + s]};
    error += dot(gap, gap);
  }
  for (long t = 0; t < 2 * samples; t++) power += rf[t] * rf[t];
  return error / spins + 1e-3 * power * dt;
}

template <class D0, class D1, class A, class B, class C, class E, class F, class G>
void run(D0& d_rf, D1& d_gradient, A& rf, B& gradient, C& position, E& b1, F& t2, G& target) {
  __enzyme_autodiff((void*)objective, DUP(rf), DUP(gradient), CONST(position), CONST(b1), CONST(t2), CONST(target), LENGTH(position),
                    LENGTH(gradient), enzyme_const, opaque_real(ARG_t1), enzyme_const, opaque_real(ARG_dt));
}
