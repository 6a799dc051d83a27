struct Mat3 { double m[3][3]; };
static inline Mat3 operator*(const Mat3& a, const Mat3& b) {
  Mat3 c;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) c.m[i][j] = a.m[i][0] * b.m[0][j] + a.m[i][1] * b.m[1][j] + a.m[i][2] * b.m[2][j];
  return c;
}
static inline double cofactor(const Mat3& a, int i, int j) {
  return a.m[(i + 1) % 3][(j + 1) % 3] * a.m[(i + 2) % 3][(j + 2) % 3] - a.m[(i + 1) % 3][(j + 2) % 3] * a.m[(i + 2) % 3][(j + 1) % 3];
}
static inline double det(const Mat3& a) { return a.m[0][0] * cofactor(a, 0, 0) + a.m[0][1] * cofactor(a, 0, 1) + a.m[0][2] * cofactor(a, 0, 2); }
static inline Mat3 inverse(const Mat3& a) {
  Mat3 b;
  double k = 1 / det(a);
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) b.m[i][j] = k * cofactor(a, j, i);
  return b;
}
static inline Mat3 edge_matrix(const double* x, const long* tet) {
  Mat3 edges;
  for (int k = 0; k < 3; k++)
    for (int i = 0; i < 3; i++) edges.m[i][k] = x[3 * tet[k + 1] + i] - x[3 * tet[0] + i];
  return edges;
}

static double objective(In x, In young, In rest, const long* __restrict tets, long elements, double poisson, double weight) {
  double energy = 0;
  for (long e = 0; e < elements; e++) {
    const long* tet = tets + 4 * e;
    double mu = young[e] / (2 * (1 + poisson)), lam = young[e] * poisson / ((1 + poisson) * (1 - 2 * poisson));
    Mat3 Dm = edge_matrix(rest, tet), F = edge_matrix(x, tet) * inverse(Dm);
    double log_j = log(det(F)), stretch = 0, height = 0;
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < 3; j++) stretch += F.m[i][j] * F.m[i][j];
    for (int k = 0; k < 4; k++) height += 0.25 * x[3 * tet[k] + 2];
    energy += fabs(det(Dm)) / 6 * (0.5 * mu * (stretch - 3) - mu * log_j + 0.5 * lam * log_j * log_j + weight * height);
  }
  return energy;
}

template <class D0, class D1, class A, class B, class C, class E>
void run(D0& d_x, D1& d_young, A& x, B& young, C& rest, E& tets) {
  __enzyme_autodiff((void*)objective, DUP(x), DUP(young), CONST(rest), enzyme_const, (const long*)&tets, LENGTH(tets),
                    enzyme_const, opaque_real(ARG_poisson), enzyme_const, opaque_real(ARG_weight));
}
