struct Vec2 { double x, y; };

static inline double bilinear(const double* image, long cols, double x, double y) {
  long j = (long)x, i = (long)y;  // both are at least 0
  double fx = x - j, fy = y - i;
  const double* p = image + i * cols + j;
  return (1 - fy) * ((1 - fx) * p[0] + fx * p[1]) + fy * ((1 - fx) * p[cols] + fx * p[cols + 1]);
}

static inline Vec2 warp_point(const double* H, const double* lens, double u, double v) {
  double w = H[6] * u + H[7] * v + H[8], x = (H[0] * u + H[1] * v + H[2]) / w, y = (H[3] * u + H[4] * v + H[5]) / w;
  double r2 = x * x + y * y, k = 1 + lens[0] * r2 + lens[1] * r2 * r2;
  return {k * x, k * y};
}

static double objective(In H, In lens, In exposure, In moving, In fixed, long rows, long cols, double delta) {
  double total = 0;
  long count = 0;
  for (long i = 0; i < rows; i++)
    for (long j = 0; j < cols; j++) {
      Vec2 q = warp_point(H, lens, 2.0 * j / (cols - 1) - 1, 2.0 * i / (rows - 1) - 1);
      double x = (q.x + 1) * (cols - 1) / 2, y = (q.y + 1) * (rows - 1) / 2;
      if (!(0 <= x && x < cols - 1 && 0 <= y && y < rows - 1)) continue;
      double r = exposure[0] * bilinear(moving, cols, x, y) + exposure[1] - fixed[i * cols + j];
      total += fabs(r) < delta ? 0.5 * r * r : delta * (fabs(r) - 0.5 * delta);
      count++;
    }
  return total / count;
}

template <class D0, class D1, class D2, class A, class B, class C, class E, class F>
void run(D0& d_H, D1& d_lens, D2& d_exposure, A& H, B& lens, C& exposure, E& moving, F& fixed) {
  __enzyme_autodiff((void*)objective, DUP(H), DUP(lens), DUP(exposure), CONST(moving), CONST(fixed), LENGTH(fixed), LENGTH(fixed[0]),
                    enzyme_const, opaque_real(ARG_delta));
}
