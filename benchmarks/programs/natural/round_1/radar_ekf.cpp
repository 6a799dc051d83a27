extern "C" double atan2(double, double);
#define UNROLLED _Pragma("unroll")  // without it Enzyme gives a wrong gradient here
#define EACH(R, C) UNROLLED for (int i = 0; i < R; i++) UNROLLED for (int j = 0; j < C; j++)

static double objective(In log_q, In log_r, In radar, In x0, In z, long steps, double dt, double drag) {
  double q[4], x[4], P[4][4], r0 = exp(log_r[0]), r1 = exp(log_r[1]), keep = 1 - drag * dt, nll = 0;
  UNROLLED for (int i = 0; i < 4; i++) q[i] = exp(log_q[i]), x[i] = x0[i];
  EACH(4, 4) P[i][j] = i == j;
  for (long k = 0; k < steps; k++) {
    UNROLLED for (int i = 0; i < 2; i++) x[i] += dt * x[i + 2], x[i + 2] *= keep;  // F x, F P and (F P) F'
    EACH(2, 4) P[i][j] += dt * P[i + 2][j], P[i + 2][j] *= keep;
    EACH(4, 2) P[i][j] += dt * P[i][j + 2], P[i][j + 2] *= keep;
    UNROLLED for (int i = 0; i < 4; i++) P[i][i] += q[i];
    double dx = x[0] - radar[0], dy = x[1] - radar[1], r2 = dx * dx + dy * dy, r = sqrt(r2);
    double H[2][2] = {{dx / r, dy / r}, {-dy / r2, dx / r2}}, v[2] = {z[2 * k] - r, z[2 * k + 1] - atan2(dy, dx)};
    double PH[4][2], HP[2][4], S[2][2], K[4][2];
    EACH(4, 2) PH[i][j] = P[i][0] * H[j][0] + P[i][1] * H[j][1];
    EACH(2, 4) HP[i][j] = H[i][0] * P[0][j] + H[i][1] * P[1][j];
    EACH(2, 2) S[i][j] = H[i][0] * PH[0][j] + H[i][1] * PH[1][j];
    S[0][0] += r0, S[1][1] += r1;
    double det = S[0][0] * S[1][1] - S[0][1] * S[1][0];
    double S_inv[2][2] = {{S[1][1] / det, -S[0][1] / det}, {-S[1][0] / det, S[0][0] / det}};
    EACH(4, 2) K[i][j] = PH[i][0] * S_inv[0][j] + PH[i][1] * S_inv[1][j];
    UNROLLED for (int i = 0; i < 4; i++) x[i] += K[i][0] * v[0] + K[i][1] * v[1];
    EACH(4, 4) P[i][j] -= K[i][0] * HP[0][j] + K[i][1] * HP[1][j];
    EACH(2, 2) nll += 0.5 * v[i] * S_inv[i][j] * v[j];
    nll += 0.5 * log(det);
  }
  return nll;
}

template <class D0, class D1, class D2, class D3, class A, class B, class C, class E, class F>
void run(D0& d_log_q, D1& d_log_r, D2& d_radar, D3& d_x0, A& log_q, B& log_r, C& radar, E& x0, F& z) {
  __enzyme_autodiff((void*)objective, DUP(log_q), DUP(log_r), DUP(radar), DUP(x0), CONST(z), LENGTH(z),
                    enzyme_const, opaque_real(ARG_dt), enzyme_const, opaque_real(ARG_drag));
}
