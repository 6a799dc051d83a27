struct Vec { double x, y, z; };
static inline Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Vec operator*(double k, Vec a) { return {k * a.x, k * a.y, k * a.z}; }
static inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline double norm(Vec a) { return sqrt(dot(a, a)); }

static inline Vec intersect(Vec p, Vec d, Vec vertex, double curvature) {
  Vec o = p - vertex;
  double f = curvature * dot(o, o) - 2.0 * o.z, g = d.z - curvature * dot(o, d);
  return p + f / (g + sqrt(g * g - curvature * f)) * d;
}

static inline Vec refract(Vec d, Vec normal, double ratio) {
  double cos_in = dot(d, normal), cos_out = sqrt(1.0 - ratio * ratio * (1.0 - cos_in * cos_in));
  return ratio * d + (cos_out - ratio * cos_in) * normal;
}

static double objective(const double* __restrict curvature, const double* __restrict thickness, const double* __restrict index,
                        const double* __restrict aperture, const double* __restrict pupil, const double* __restrict field,
                        long rays, long surfaces, double focal_length) {
  double total = 0;
  long count = 0;
  for (long ray = 0; ray < rays; ray++) {
    Vec p = {pupil[2 * ray], pupil[2 * ray + 1], -2.0}, d = {field[2 * ray], field[2 * ray + 1], 1.0};
    d = 1.0 / norm(d) * d;
    double z = 0, n_before = 1.0;
    bool blocked = false;
    for (long s = 0; s < surfaces; s++) {
      Vec vertex = {0, 0, z};
      p = intersect(p, d, vertex, curvature[s]);
      if (p.x * p.x + p.y * p.y > aperture[s] * aperture[s]) { blocked = true; break; }
      d = refract(d, Vec{0, 0, 1} - curvature[s] * (p - vertex), n_before / index[s]);
      n_before = index[s];
      z += thickness[s];
    }
    if (blocked) continue;
    Vec spot = p + (z - p.z) / d.z * d;
    double dx = spot.x - focal_length * field[2 * ray], dy = spot.y - focal_length * field[2 * ray + 1];
    total += dx * dx + dy * dy;
    count++;
  }
  return total / count;
}

template <class D0, class D1, class D2, class A, class B, class C, class E, class F, class G>
void run(D0& d_curvature, D1& d_thickness, D2& d_index, A& curvature, B& thickness, C& index, E& aperture, F& pupil, G& field) {
  __enzyme_autodiff((void*)objective, enzyme_dup, (const double*)&curvature, zeroed(d_curvature),
                    enzyme_dup, (const double*)&thickness, zeroed(d_thickness), enzyme_dup, (const double*)&index, zeroed(d_index),
                    enzyme_const, (const double*)&aperture, enzyme_const, (const double*)&pupil, enzyme_const, (const double*)&field,
                    opaque(sizeof pupil / 16), opaque(sizeof curvature / 8), enzyme_const, opaque_real(ARG_focal_length));
}
