struct Vec { double x, y, z; };
struct Mat { Vec a, b, c; };  // rows
static inline Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Vec operator*(double k, Vec a) { return {k * a.x, k * a.y, k * a.z}; }
static inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline Vec operator*(const Mat& m, Vec v) { return {dot(m.a, v), dot(m.b, v), dot(m.c, v)}; }
static inline Vec operator*(Vec v, const Mat& m) { return v.x * m.a + v.y * m.b + v.z * m.c; }
static inline Mat operator*(const Mat& m, const Mat& n) { return {m.a * n, m.b * n, m.c * n}; }
static inline Vec load(const double* p) { return {p[0], p[1], p[2]}; }

static inline Mat rodrigues(Vec w) {
  double angle = sqrt(dot(w, w)), x = w.x / angle, y = w.y / angle, z = w.z / angle, s = sin(angle), c = cos(angle), k = 1 - c;
  return {{c + k * x * x, k * x * y - s * z, k * x * z + s * y}, {k * x * y + s * z, c + k * y * y, k * y * z - s * x},
          {k * x * z - s * y, k * y * z + s * x, c + k * z * z}};
}

static double objective(In pose, In weights, In rest, In joints, const long* __restrict parent, const long* __restrict bones, In scan,
                        In normals, long count, long vertices, long influences) {
  Mat* rotation = (Mat*)calloc(count, sizeof(Mat));
  Vec* position = (Vec*)calloc(count, sizeof(Vec));
  rotation[0] = rodrigues(load(pose));
  position[0] = load(joints);
  for (long j = 1; j < count; j++) {
    long p = parent[j];
    rotation[j] = rotation[p] * rodrigues(load(pose + 3 * j));
    position[j] = position[p] + rotation[p] * (load(joints + 3 * j) - load(joints + 3 * p));
  }
  double loss = 0, prior = 0;
  for (long v = 0; v < vertices; v++) {
    Vec skinned = {0, 0, 0};
    double total = 0;
    for (long k = v * influences; k < (v + 1) * influences; k++) {
      long b = bones[k];
      skinned = skinned + weights[k] * (rotation[b] * (load(rest + 3 * v) - load(joints + 3 * b)) + position[b]);
      total += weights[k];
    }
    Vec gap = 1 / total * skinned - load(scan + 3 * v);
    double along = dot(gap, load(normals + 3 * v));
    loss += along * along + 0.1 * dot(gap, gap);
  }
  for (long i = 0; i < 3 * count; i++) prior += pose[i] * pose[i];
  free(rotation), free(position);
  return loss / vertices + 1e-3 * prior;
}

template <class D0, class D1, class D2, class A, class B, class C, class E, class F, class G, class H, class I>
void run(D0& d_pose, D1& d_weights, D2& d_rest, A& pose, B& weights, C& rest, E& joints, F& parent, G& bones, H& scan, I& normals) {
  __enzyme_autodiff((void*)objective, DUP(pose), DUP(weights), DUP(rest), CONST(joints), enzyme_const, (const long*)&parent,
                    enzyme_const, (const long*)&bones, CONST(scan), CONST(normals), LENGTH(pose), LENGTH(rest), LENGTH(bones[0]));
}
