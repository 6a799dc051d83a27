constexpr double PI = 3.141592653589793, BLADES = 3;
struct Section { double radius, chord, twist; };

static inline double torque(Section s, double wind, double omega, double pitch, In polar, double tip) {
  double solidity = BLADES * s.chord / (2 * PI * s.radius), a = 0.2, b = 0, ct = 0, change = 1;
  for (int iteration = 0; change > 1e-6 && iteration < 20; iteration++) {
    double phi = atan2(wind * (1 - a), omega * s.radius * (1 + b)), sine = sin(phi), cosine = cos(phi), alpha = phi - s.twist - pitch;
    double lift = polar[0] * tanh(polar[1] * alpha + polar[2]), drag = polar[3] + polar[4] * alpha * alpha;
    double cn = lift * cosine + drag * sine;
    ct = lift * sine - drag * cosine;
    double loss = 2 / PI * acos(exp(-0.5 * BLADES * (tip - s.radius) / (s.radius * sine)));
    double k = solidity * cn / (4 * loss * sine * sine), a_new = k / (1 + k);
    if (a_new > 0.4) a_new = 0.4;
    b = solidity * ct / (4 * loss * sine * cosine - solidity * ct);
    change = fabs(a_new - a);
    a = a_new;
  }
  double axial = wind * (1 - a), tangential = omega * s.radius * (1 + b);
  return 0.5 * 1.225 * (axial * axial + tangential * tangential) * s.chord * ct * s.radius;
}

static double objective(In chord, In twist, In polar, In radius, In conditions, long sections, long points, double tip) {
  double power = 0;
  for (long p = 0; p < points; p++) {
    double wind = conditions[3 * p], omega = conditions[3 * p + 1], pitch = conditions[3 * p + 2];
    for (long i = 0; i < sections; i++) power += omega * torque({radius[i], chord[i], twist[i]}, wind, omega, pitch, polar, tip);
  }
  return -1e-6 * BLADES * power * (radius[1] - radius[0]) / points;
}

template <class D0, class D1, class D2, class A, class B, class C, class E, class F>
void run(D0& d_chord, D1& d_twist, D2& d_polar, A& chord, B& twist, C& polar, E& radius, F& conditions) {
  __enzyme_autodiff((void*)objective, DUP(chord), DUP(twist), DUP(polar), CONST(radius), CONST(conditions), LENGTH(radius),
                    LENGTH(conditions), enzyme_const, opaque_real(ARG_tip));
}
