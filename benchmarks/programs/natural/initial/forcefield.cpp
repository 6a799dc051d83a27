struct Vec { double x, y, z; };
static inline Vec at(const double* p, long i) { return {p[3 * i], p[3 * i + 1], p[3 * i + 2]}; }
static inline Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
static inline Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
static inline Vec operator*(double k, Vec a) { return {k * a.x, k * a.y, k * a.z}; }
static inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline double norm(Vec a) { return sqrt(dot(a, a)); }
static inline Vec cross(Vec a, Vec b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }

static inline double bend_angle(Vec a, Vec b, Vec c) {
  Vec u = a - b, v = c - b;
  double cosine = dot(u, v) / (norm(u) * norm(v));
  return acos(cosine < -1.0 ? -1.0 : cosine > 1.0 ? 1.0 : cosine);
}

static inline double dihedral_angle(Vec a, Vec b, Vec c, Vec d) {
  Vec b1 = b - a, b2 = c - b, b3 = d - c, n1 = cross(b1, b2), n2 = cross(b2, b3);
  return atan2(norm(b2) * dot(b1, n2), dot(n1, n2));
}

static double objective(const double* __restrict x, const double* __restrict bond_params, const double* __restrict angle_params,
                        const double* __restrict torsion_params, const long* __restrict bonds, const long* __restrict angles,
                        const long* __restrict torsions, long bond_count, long angle_count, long torsion_count) {
  double energy = 0;
  for (long n = 0; n < bond_count; n++) {
    const long* t = bonds + 3 * n;
    double stretch = norm(at(x, t[0]) - at(x, t[1])) - bond_params[2 * t[2] + 1];
    energy += 0.5 * bond_params[2 * t[2]] * stretch * stretch;
  }
  for (long n = 0; n < angle_count; n++) {
    const long* t = angles + 4 * n;
    double bend = bend_angle(at(x, t[0]), at(x, t[1]), at(x, t[2])) - angle_params[2 * t[3] + 1];
    energy += 0.5 * angle_params[2 * t[3]] * bend * bend;
  }
  for (long n = 0; n < torsion_count; n++) {
    const long* t = torsions + 6 * n;
    double phi = dihedral_angle(at(x, t[0]), at(x, t[1]), at(x, t[2]), at(x, t[3]));
    energy += torsion_params[2 * t[4]] * (1.0 + cos(t[5] * phi - torsion_params[2 * t[4] + 1]));
  }
  return energy;
}

template <class D0, class D1, class D2, class D3, class A, class B, class C, class E, class F, class G, class H>
void run(D0& d_x, D1& d_bond, D2& d_angle, D3& d_torsion, A& x, B& bond, C& angle, E& torsion, F& bonds, G& angles, H& torsions) {
  __enzyme_autodiff((void*)objective, enzyme_dup, (const double*)&x, zeroed(d_x), enzyme_dup, (const double*)&bond, zeroed(d_bond),
                    enzyme_dup, (const double*)&angle, zeroed(d_angle), enzyme_dup, (const double*)&torsion, zeroed(d_torsion),
                    enzyme_const, (const long*)&bonds, enzyme_const, (const long*)&angles, enzyme_const, (const long*)&torsions,
                    opaque(sizeof bonds / 24), opaque(sizeof angles / 32), opaque(sizeof torsions / 48));
}
