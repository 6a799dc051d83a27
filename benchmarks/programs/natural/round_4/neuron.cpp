static inline double relax(double x, double v, const double gate[4], double dt) {
  double u = (v - gate[0]) / gate[1], steady = 1 / (1 + exp(-u)), tau = gate[2] + gate[3] / (1 + u * u);
  return steady + (x - steady) * exp(-dt / tau);
}

static double objective(In params, In current, In recorded, long steps, double dt) {
  double g_na = exp(params[0]), g_k = exp(params[1]), g_m = exp(params[2]), g_leak = exp(params[3]);
  double e_na = params[4], e_k = params[5], e_leak = params[6];
  double gates[4] = {0.05, 0.6, 0.3, 0.05}, v = -65, loss = 0;
  for (long t = 0; t < steps; t++) {
    UNROLL for (int k = 0; k < 4; k++) gates[k] = relax(gates[k], v, params + 7 + 4 * k, dt);
    double m = gates[0], h = gates[1], n = gates[2], w = gates[3];
    double sodium = g_na * m * m * m * h, potassium = g_k * n * n * n * n + g_m * w, total = sodium + potassium + g_leak;
    double v_inf = (sodium * e_na + potassium * e_k + g_leak * e_leak + current[t]) / total;
    v = v_inf + (v - v_inf) * exp(-dt * total);
    loss += (v - recorded[t]) * (v - recorded[t]);
  }
  return loss / steps;
}

template <class D, class A, class B, class C> void run(D& d_params, A& params, B& current, C& recorded) {
  __enzyme_autodiff((void*)objective, DUP(params), CONST(current), CONST(recorded), LENGTH(current), enzyme_const, opaque_real(ARG_dt));
}
