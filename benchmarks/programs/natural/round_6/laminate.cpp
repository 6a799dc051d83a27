#define EACH(i) UNROLL for (int i = 0; i < 3; i++)
#define ROTATION(angle)                                                                  \
  double c = cos(2 * angle), s = sin(2 * angle), cc = 0.5 + 0.5 * c, ss = 0.5 - 0.5 * c; \
  double t[3][3] = {{cc, ss, 0.5 * s}, {ss, cc, -0.5 * s}, {-s, s, c}}, qt[3][3];        \
  EACH(i) EACH(j) qt[i][j] = q[3 * i] * t[0][j] + q[3 * i + 1] * t[1][j] + q[3 * i + 2] * t[2][j]

static double objective(In angles, In thickness, In q, In limits, In loads, long panels, long plies, long cases) {
  double total = 0, xt = 1 / limits[0], xc = 1 / limits[1], yt = 1 / limits[2], yc = 1 / limits[3], su = 1 / limits[4];
  for (long p = 0; p < panels; p++) {
    double a[3][3] = {}, cofactors[3][3], failure = 0;
    for (long k = p * plies; k < (p + 1) * plies; k++) {
      ROTATION(angles[k]);
      EACH(i) EACH(j) a[i][j] += thickness[k] * (t[0][i] * qt[0][j] + t[1][i] * qt[1][j] + t[2][i] * qt[2][j]);
      total += thickness[k];
    }
    EACH(i) EACH(j) cofactors[i][j] = a[(i + 1) % 3][(j + 1) % 3] * a[(i + 2) % 3][(j + 2) % 3] -
                                      a[(i + 1) % 3][(j + 2) % 3] * a[(i + 2) % 3][(j + 1) % 3];
    double over = 1 / (a[0][0] * cofactors[0][0] + a[0][1] * cofactors[0][1] + a[0][2] * cofactors[0][2]);
    EACH(i) EACH(j) cofactors[i][j] *= over;
    for (long k = p * plies; k < (p + 1) * plies; k++) {
      ROTATION(angles[k]);
      double m[3][3];
      EACH(i) EACH(j) m[i][j] = qt[i][0] * cofactors[j][0] + qt[i][1] * cofactors[j][1] + qt[i][2] * cofactors[j][2];
      for (long l = p * cases; l < (p + 1) * cases; l++) {
        double stress[3];
        EACH(i) stress[i] = m[i][0] * loads[3 * l] + m[i][1] * loads[3 * l + 1] + m[i][2] * loads[3 * l + 2];
        double u = stress[0] * (stress[0] >= 0 ? xt : xc), v = stress[1] * (stress[1] >= 0 ? yt : yc);
        double w = stress[2] * su, fibre = u * u, matrix = v * v + w * w;
        failure += fibre * fibre + matrix * matrix;
      }
    }
    total += sqrt(sqrt(failure));
  }
  return total;
}

template <class D0, class D1, class A, class B, class C, class E, class F>
void run(D0& d_angles, D1& d_thickness, A& angles, B& thickness, C& q, E& limits, F& loads) {
  __enzyme_autodiff((void*)objective, DUP(angles), DUP(thickness), CONST(q), CONST(limits), CONST(loads),
                    LENGTH(angles), LENGTH(angles[0]), LENGTH(loads[0]));
}
