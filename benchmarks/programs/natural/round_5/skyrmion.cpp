static inline double bond(const double a[3], const double b[3], int axis, double exchange, double dmi) {
  int p = (axis + 1) % 3, q = (axis + 2) % 3;
  return -exchange * (a[0] * b[0] + a[1] * b[1] + a[2] * b[2]) - dmi * (a[p] * b[q] - a[q] * b[p]);
}

static double objective(In angles, In material, In field, long nx, long ny, long nz) {
  double J = material[0], D = material[1], uniaxial = material[2], cubic = material[3], energy = 0;
  double(*m)[3] = (double(*)[3])calloc(3 * nx * ny * nz, 8);
  for (long s = 0; s < nx * ny * nz; s++) {
    double theta = angles[2 * s], phi = angles[2 * s + 1], sine = sin(theta);
    m[s][0] = sine * cos(phi), m[s][1] = sine * sin(phi), m[s][2] = cos(theta);
  }
  for (long i = 0; i < nx; i++)
    for (long j = 0; j < ny; j++)
      for (long k = 0; k < nz; k++) {
        const double* here = m[(i * ny + j) * nz + k];
        energy += bond(here, m[((i + 1) % nx * ny + j) * nz + k], 0, J, D) + bond(here, m[(i * ny + (j + 1) % ny) * nz + k], 1, J, D);
        if (k + 1 < nz) energy += bond(here, m[(i * ny + j) * nz + k + 1], 2, J, D);
        UNROLL for (int c = 0; c < 3; c++) energy += cubic * (here[c] * here[c]) * (here[c] * here[c]) - field[c] * here[c];
        energy -= uniaxial * here[2] * here[2];
      }
  free(m);
  return energy;
}

template <class D0, class D1, class D2, class A, class B, class C>
void run(D0& d_angles, D1& d_material, D2& d_field, A& angles, B& material, C& field) {
  __enzyme_autodiff((void*)objective, DUP(angles), DUP(material), DUP(field), opaque(ARG_nx), opaque(ARG_ny), opaque(ARG_nz));
}
