struct Vec { double x, y, z; };
static inline Vec load(const double* p) { return {p[0], p[1], p[2]}; }
static inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static inline __attribute__((always_inline)) Vec rotate(Vec p, Vec a, double c, double s) {
  double along = dot(a, p) * (1 - c);
  return {along * a.x + c * p.x + s * (a.y * p.z - a.z * p.y), along * a.y + c * p.y + s * (a.z * p.x - a.x * p.z),
          along * a.z + c * p.z + s * (a.x * p.y - a.y * p.x)};
}

static double objective(In poles, In ridges, In durations, In picks, In ages, const long* __restrict plate,
                        const long* __restrict segment, long plates, long stages, long count, double sigma) {
  // For each plate and stage: the images of the three unit vectors under the earlier stages, the axis and the rate.
  double* __restrict table = (double*)calloc(13 * plates * stages, sizeof(double));
  double misfit = 0;
  for (long p = 0; p < plates; p++) {
    Vec frame[3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    for (long s = 0; s < stages; s++) {
      const double* pole = poles + 3 * (p * stages + s);
      double* row = table + 13 * (p * stages + s);
      double rate = sqrt(dot(load(pole), load(pole))), angle = -rate * durations[s];
      Vec axis = {pole[0] / rate, pole[1] / rate, pole[2] / rate};
      row[9] = axis.x, row[10] = axis.y, row[11] = axis.z, row[12] = rate;
      UNROLL for (int j = 0; j < 3; j++) {
        row[3 * j] = frame[j].x, row[3 * j + 1] = frame[j].y, row[3 * j + 2] = frame[j].z;
        frame[j] = rotate(frame[j], axis, cos(angle), sin(angle));
        if (s) misfit += 1e5 * (pole[j] - pole[j - 3]) * (pole[j] - pole[j - 3]);
      }
    }
  }
  for (long i = 0; i < count; i++) {
    double remaining = ages[i];
    long stage = 0;
    while (remaining > durations[stage]) remaining -= durations[stage++];
    const double* r = table + 13 * (plate[i] * stages + stage);
    Vec p = load(picks + 3 * i), normal = load(ridges + 3 * segment[i]);
    p = {dot({r[0], r[3], r[6]}, p), dot({r[1], r[4], r[7]}, p), dot({r[2], r[5], r[8]}, p)};
    double angle = -r[12] * remaining;
    p = rotate(p, load(r + 9), cos(angle), sin(angle));
    double z = fabs(6371 / sigma * asin(dot(p, normal) / sqrt(dot(normal, normal))));
    misfit += z < 1.5 ? 0.5 * z * z : 1.5 * (z - 0.75);
  }
  free(table);
  return misfit;
}

template <class D0, class D1, class A, class B, class C, class E, class F, class G, class H>
void run(D0& d_poles, D1& d_ridges, A& poles, B& ridges, C& durations, E& picks, F& ages, G& plate, H& segment) {
  __enzyme_autodiff((void*)objective, DUP(poles), DUP(ridges), CONST(durations), CONST(picks), CONST(ages),
                    enzyme_const, (const long*)&plate, enzyme_const, (const long*)&segment, LENGTH(poles),
                    LENGTH(durations), LENGTH(picks), enzyme_const, opaque_real(ARG_sigma));
}
