struct Mat2 { double a, b, c, d; };
static inline Mat2 operator*(Mat2 m, Mat2 n) { return {m.a * n.a + m.b * n.c, m.a * n.b + m.b * n.d, m.c * n.a + m.d * n.c, m.c * n.b + m.d * n.d}; }
static inline double square(double x) { return x * x; }

static inline double reflectance(const double* thickness, const double* materials, long layers, double substrate, double wavelength, double angle) {
  double sin2 = square(sin(angle));
  Mat2 M = {1, 0, 0, 1};
  for (long l = 0; l < layers; l++) {
    double n = materials[2 * l] + materials[2 * l + 1] / square(wavelength), y = sqrt(n * n - sin2);
    double phase = 2 * 3.141592653589793 * y * thickness[l] / wavelength, c = cos(phase), s = sin(phase);
    M = M * Mat2{c, s / y, -s * y, c};
  }
  double y0 = cos(angle), ys = sqrt(substrate * substrate - sin2);
  return (square(y0 * M.a - ys * M.d) + square(y0 * ys * M.b + M.c)) / (square(y0 * M.a + ys * M.d) + square(y0 * ys * M.b - M.c));
}

static double objective(In thickness, In materials, In wavelengths, In target, In angles, long layers, long colours, long directions, double substrate) {
  double merit = 0;
  for (long a = 0; a < directions; a++)
    for (long w = 0; w < colours; w++) merit += square(reflectance(thickness, materials, layers, substrate, wavelengths[w], angles[a]) - target[w]);
  return sqrt(merit / (directions * colours));
}

template <class D0, class D1, class A, class B, class C, class E, class F>
void run(D0& d_thickness, D1& d_materials, A& thickness, B& materials, C& wavelengths, E& target, F& angles) {
  __enzyme_autodiff((void*)objective, DUP(thickness), DUP(materials), CONST(wavelengths), CONST(target), CONST(angles),
                    LENGTH(thickness), LENGTH(wavelengths), LENGTH(angles), enzyme_const, opaque_real(ARG_substrate));
}
