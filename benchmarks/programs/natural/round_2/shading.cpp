struct Vec { double x, y, z; };
static inline Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vec operator+(Vec a, double k) { return {a.x + k, a.y + k, a.z + k}; }
static inline Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Vec operator*(double k, Vec a) { return {k * a.x, k * a.y, k * a.z}; }
static inline Vec operator*(Vec a, Vec b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
static inline Vec operator/(Vec a, Vec b) { return {a.x / b.x, a.y / b.y, a.z / b.z}; }
static inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline Vec load(const double* p) { return {p[0], p[1], p[2]}; }
static inline Vec normalize(Vec a) { return 1 / sqrt(dot(a, a)) * a; }
const double PI = 3.141592653589793;

static inline double specular(const Vec& n, const Vec& l, const Vec& v, double alpha) {
  Vec h = normalize(l + v);
  double nl = dot(n, l), nv = dot(n, v), nh = dot(n, h), d = nh * nh * (alpha * alpha - 1) + 1, k = alpha / 2, f = 1 - dot(h, v);
  if (nv < 1e-3) nv = 1e-3;
  return alpha * alpha / (PI * d * d) * 0.25 / ((nl * (1 - k) + k) * (nv * (1 - k) + k)) * (0.04 + 0.96 * f * f * f * f * f);
}

static double objective(In normals, In albedo, In roughness, In lights, In colours, In points, In eye, In photo, long count, long lamps) {
  double loss = 0;
  for (long i = 0; i < count; i++) {
    Vec p = load(points + 3 * i), n = normalize(load(normals + 3 * i)), v = normalize(load(eye) - p);
    Vec base = load(albedo + 3 * i), radiance = 0.03 * base;
    for (long j = 0; j < lamps; j++) {
      Vec to_light = load(lights + 3 * j) - p, l = normalize(to_light);
      double cosine = dot(n, l);
      if (cosine > 0) {
        Vec brdf = 1 / PI * base + specular(n, l, v, roughness[i] * roughness[i]);
        radiance = radiance + cosine / dot(to_light, to_light) * brdf * load(colours + 3 * j);
      }
    }
    Vec gap = radiance / (radiance + 1) - load(photo + 3 * i);
    loss += dot(gap, gap);
  }
  return loss / count;
}

template <class D0, class D1, class D2, class D3, class D4, class A, class B, class C, class E, class F, class G, class H, class I>
void run(D0& d_normals, D1& d_albedo, D2& d_roughness, D3& d_lights, D4& d_colours, A& normals, B& albedo, C& roughness, E& lights,
         F& colours, G& points, H& eye, I& photo) {
  __enzyme_autodiff((void*)objective, DUP(normals), DUP(albedo), DUP(roughness), DUP(lights), DUP(colours), CONST(points), CONST(eye),
                    CONST(photo), LENGTH(points), LENGTH(lights));
}
