struct Vec { double x, y, z; };
static inline __attribute__((always_inline)) Vec cross(Vec a, Vec b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static double spin_error(In rf_x, In rf_y, In grad, In target, long samples, double z, double dt, double e1, double e2,
                         double weight) {
  Vec m = {0, 0, 1};
  for (long t = 0; t < samples; t++) {
    // The rotation is by its Gibbs vector, so one tangent replaces a sine and a cosine.
    double bx = rf_x[t], by = rf_y[t], bz = grad[t] * z, strength = sqrt(bx * bx + by * by + bz * bz);
    double tangent = tan(-0.5 * dt * strength), scale = tangent / strength, gain = 2 / (1 + tangent * tangent);
    Vec g = {scale * bx, scale * by, scale * bz}, u = cross(g, m), v = cross(g, {m.x + u.x, m.y + u.y, m.z + u.z});
    m = {e2 * (m.x + gain * v.x), e2 * (m.y + gain * v.y), e1 * (m.z + gain * v.z) + (1 - e1)};
  }
  Vec gap = {m.x - target[0], m.y - target[1], m.z - target[2]};
  return weight * (gap.x * gap.x + gap.y * gap.y + gap.z * gap.z);
}

static double power(In rf_x, In rf_y, long samples, double dt) {
  double sum = 0;
  for (long t = 0; t < samples; t++) sum += rf_x[t] * rf_x[t] + rf_y[t] * rf_y[t];
  return 0.01 * dt * sum;
}

// The objective is a sum. Each spin is differentiated alone, so that the tape stays in the cache.
template <class D0, class D1, class D2, class A, class B, class C, class E, class F>
void run(D0& d_rf_x, D1& d_rf_y, D2& d_grad, A& rf_x, B& rf_y, C& grad, E& position, F& target) {
  long samples = LENGTH(rf_x), spins = LENGTH(position);
  double dt = opaque_real(ARG_dt), e1 = exp(-dt / 900), e2 = exp(-dt / 60), weight = 1.0 / spins;
  double *dx = zeroed(d_rf_x), *dy = zeroed(d_rf_y), *dg = zeroed(d_grad);
  const double *x = (const double*)&rf_x, *y = (const double*)&rf_y, *g = (const double*)&grad;
  for (long i = 0; i < spins; i++)
    __enzyme_autodiff((void*)spin_error, enzyme_dup, x, dx, enzyme_dup, y, dy, enzyme_dup, g, dg, CONST(target) + 3 * i,
                      samples, enzyme_const, ((const double*)&position)[i], enzyme_const, dt, enzyme_const, e1,
                      enzyme_const, e2, enzyme_const, weight);
  __enzyme_autodiff((void*)power, enzyme_dup, x, dx, enzyme_dup, y, dy, samples, enzyme_const, dt);
}
