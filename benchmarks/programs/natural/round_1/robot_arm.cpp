struct Mat4 { double m[4][4]; };
static inline Mat4 operator*(const Mat4& a, const Mat4& b) {
  Mat4 c;
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) c.m[i][j] = a.m[i][0] * b.m[0][j] + a.m[i][1] * b.m[1][j] + a.m[i][2] * b.m[2][j] + a.m[i][3] * b.m[3][j];
  return c;
}

static inline Mat4 dh_transform(double theta, const double* link) {
  double a = link[0], d = link[1], ct = cos(theta), st = sin(theta), ca = cos(link[2]), sa = sin(link[2]);
  return {{{ct, -st * ca, st * sa, a * ct}, {st, ct * ca, -ct * sa, a * st}, {0, sa, ca, d}, {0, 0, 0, 1}}};
}

static inline double collision_cost(double x, double y, double z, const double* obstacles, long count, double margin) {
  double cost = 0;
  for (long k = 0; k < count; k++) {
    const double* s = obstacles + 4 * k;
    double dx = x - s[0], dy = y - s[1], dz = z - s[2], clearance = sqrt(dx * dx + dy * dy + dz * dz) - s[3];
    if (clearance < margin) cost += (margin - clearance) * (margin - clearance);
  }
  return cost;
}

static double objective(In q, In links, In path, In approach, In obstacles, long waypoints, long joints, long spheres, double margin) {
  double cost = 0;
  for (long t = 0; t < waypoints; t++) {
    Mat4 T = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
    for (long j = 0; j < joints; j++) {
      T = T * dh_transform(q[t * joints + j], links + 3 * j);
      cost += 10 * collision_cost(T.m[0][3], T.m[1][3], T.m[2][3], obstacles, spheres, margin);
    }
    cost += 0.1;
    for (int i = 0; i < 3; i++) {
      double miss = T.m[i][3] - path[3 * t + i];
      cost += miss * miss - 0.1 * T.m[i][2] * approach[3 * t + i];
    }
    if (t > 0)
      for (long j = t * joints; j < (t + 1) * joints; j++) cost += 5 * (q[j] - q[j - joints]) * (q[j] - q[j - joints]);
  }
  return cost;
}

template <class D0, class D1, class A, class B, class C, class E, class F>
void run(D0& d_q, D1& d_links, A& q, B& links, C& path, E& approach, F& obstacles) {
  __enzyme_autodiff((void*)objective, DUP(q), DUP(links), CONST(path), CONST(approach), CONST(obstacles),
                    LENGTH(q), LENGTH(links), LENGTH(obstacles), enzyme_const, opaque_real(ARG_margin));
}
