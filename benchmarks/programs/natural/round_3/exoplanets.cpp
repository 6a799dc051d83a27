extern "C" double atan2(double, double);
const double PI = 3.141592653589793;

static inline double eccentric_anomaly(double M, double e) {
  double E = M + e * sin(M);
  for (int k = 0; k < 50; k++) {
    double step = (E - e * sin(E) - M) / (1 - e * cos(E));
    E -= step;
    if (fabs(step) < 1e-10) break;
  }
  return E;
}

static inline double radial_velocity(double t, const double* orbit) {
  double period = orbit[0], amplitude = orbit[1], e = orbit[2], omega = orbit[3], turns = (t - orbit[4]) / period;
  double E = eccentric_anomaly(2 * PI * (turns - floor(turns)), e);
  double nu = 2 * atan2(sqrt(1 + e) * sin(E / 2), sqrt(1 - e) * cos(E / 2));
  return amplitude * (cos(nu + omega) + e * cos(omega));
}

static double objective(In orbits, In offset, In jitter, In times, In velocity, In error, const long* __restrict instrument, long count, long planets) {
  double nll = 0;
  for (long i = 0; i < count; i++) {
    long k = instrument[i];
    double model = offset[k], variance = error[i] * error[i] + jitter[k] * jitter[k];
    for (long p = 0; p < planets; p++) model += radial_velocity(times[i], orbits + 5 * p);
    nll += 0.5 * ((velocity[i] - model) * (velocity[i] - model) / variance + log(2 * PI * variance));
  }
  return nll;
}

template <class D0, class D1, class D2, class A, class B, class C, class E, class F, class G, class H>
void run(D0& d_orbits, D1& d_offset, D2& d_jitter, A& orbits, B& offset, C& jitter, E& times, F& velocity, G& error, H& instrument) {
  __enzyme_autodiff((void*)objective, DUP(orbits), DUP(offset), DUP(jitter), CONST(times), CONST(velocity), CONST(error),
                    enzyme_const, (const long*)&instrument, LENGTH(times), LENGTH(orbits));
}
