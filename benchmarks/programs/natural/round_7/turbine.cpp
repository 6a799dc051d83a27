// One blade element's share of the objective, over all winds.
static double element(In chord, In twist, In omega, In winds, long count, double r, double tip, double weight) {
  double pitch = *twist, cos_pitch = cos(pitch), sin_pitch = sin(pitch), speed = *omega * r;
  // A quarter of the solidity, with the 2 / pi of the tip loss divided out.
  double solidity = 3 * *chord / (16 * r), decay = -1.5 * (tip - r) / r, tangential = 0, normal = 0;
  for (long w = 0; w < count; w++) {
    double u = 0.8 * winds[w], v = speed, a = 0.2, swirl = 0, cn = 0, ct = 0;
    for (int i = 0; i < 15; i++) {
      // Every sine and cosine comes from the velocity triangle. The blade moves forward, so v is positive.
      double over = 1 / sqrt(u * u + v * v), s = u * over, c = v * over, alpha = atan(u / v) - pitch;
      double sa = s * cos_pitch - c * sin_pitch, ca = c * cos_pitch + s * sin_pitch;
      double attached = 1 / (1 + exp(25 * (alpha - 0.25))), stalled = (1 - attached) * sa;
      double lift = attached * (0.3 + 5.7 * alpha) + 2 * stalled * ca, drag = 0.008 + 1.6 * stalled * sa;
      cn = lift * c + drag * s;
      ct = lift * s - drag * c;
      double loss = acos(exp(decay / s)) * s, thrust = solidity * cn, torque = solidity * ct;
      double induced = thrust / (loss * s + thrust);
      a = 0.5 * (a + (induced < 0.45 ? induced : 0.45));
      swirl = 0.5 * (swirl + torque / (loss * c - torque));
      u = winds[w] * (1 - a);
      v = speed * (1 + swirl);
    }
    tangential += (u * u + v * v) * ct;
    normal += (u * u + v * v) * cn;
  }
  return weight * 0.5 * 1.225 * *chord * r * (3 * *omega * tangential - 0.05 * normal);
}

// The objective is a sum. Each element is differentiated alone, so that the tape stays in the cache.
template <class D0, class D1, class D2, class A, class B, class C, class E>
void run(D0& d_chord, D1& d_twist, D2& d_omega, A& chord, B& twist, C& radius, E& winds) {
  long elements = LENGTH(radius), count = LENGTH(winds);
  const double* r = (const double*)&radius;
  double omega = opaque_real(ARG_omega), tip = opaque_real(ARG_tip), weight = -1e-6 * (r[1] - r[0]) / count;
  double *dc = zeroed(d_chord), *dt = zeroed(d_twist), *dw = zeroed(d_omega);
  for (long i = 0; i < elements; i++)
    __enzyme_autodiff((void*)element, enzyme_dup, (const double*)&chord + i, dc + i, enzyme_dup,
                      (const double*)&twist + i, dt + i, enzyme_dup, &omega, dw, CONST(winds), count, enzyme_const,
                      r[i], enzyme_const, tip, enzyme_const, weight);
}
