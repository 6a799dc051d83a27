// Enzyme 0.0.16 gives a wrong gradient here unless the short loops over local arrays are unrolled before it runs.

struct Stencil { long base[2]; double f[2], w[3][2]; };

static inline void spline_weights(const double* x, double dx, Stencil& s) {
  UNROLL for (int d = 0; d < 2; d++) {
    s.base[d] = (long)(x[d] / dx - 0.5);
    double f = s.f[d] = x[d] / dx - s.base[d];
    s.w[0][d] = 0.5 * (1.5 - f) * (1.5 - f);
    s.w[1][d] = 0.75 - (f - 1.0) * (f - 1.0);
    s.w[2][d] = 0.5 * (f - 0.5) * (f - 0.5);
  }
}

static inline void kirchhoff_stress(const double* F, double young, double* stress) {
  double mu = 0.4 * young, pressure = 0.3 * young * log(F[0] * F[3] - F[1] * F[2]);
  stress[0] = mu * (F[0] * F[0] + F[1] * F[1] - 1.0) + pressure;
  stress[1] = stress[2] = mu * (F[0] * F[2] + F[1] * F[3]);
  stress[3] = mu * (F[2] * F[2] + F[3] * F[3] - 1.0) + pressure;
}

static double objective(const double* __restrict v0, const double* __restrict young, const double* __restrict x0,
                        const double* __restrict target, long n, long cells, long steps, double dt) {
  double dx = 1.0 / cells, mass = 0.25 * dx * dx;
  double* __restrict x = (double*)calloc(2 * n, 8);
  double* __restrict v = (double*)calloc(2 * n, 8);
  double* __restrict C = (double*)calloc(4 * n, 8);
  double* __restrict F = (double*)calloc(4 * n, 8);
  double* __restrict grid_v = (double*)calloc(2 * cells * cells, 8);
  double* __restrict grid_m = (double*)calloc(cells * cells, 8);
  for (long i = 0; i < 2 * n; i++) x[i] = x0[i], v[i] = v0[i];
  for (long p = 0; p < n; p++) F[4 * p] = F[4 * p + 3] = 1.0;
  for (long step = 0; step < steps; step++) {
    for (long g = 0; g < cells * cells; g++) grid_v[2 * g] = grid_v[2 * g + 1] = grid_m[g] = 0.0;
    for (long p = 0; p < n; p++) {
      Stencil s;
      spline_weights(x + 2 * p, dx, s);
      double *Cp = C + 4 * p, *Fp = F + 4 * p, next[4], stress[4], affine[4];
      UNROLL for (int a = 0; a < 2; a++)
        UNROLL for (int b = 0; b < 2; b++) next[2 * a + b] = Fp[2 * a + b] + dt * (Cp[2 * a] * Fp[b] + Cp[2 * a + 1] * Fp[2 + b]);
      kirchhoff_stress(next, young[p], stress);
      UNROLL for (int a = 0; a < 4; a++) Fp[a] = next[a], affine[a] = mass * (Cp[a] - 4.0 * dt / (dx * dx) * stress[a]);
      UNROLL for (int i = 0; i < 3; i++)
        UNROLL for (int j = 0; j < 3; j++) {
          double ox = (i - s.f[0]) * dx, oy = (j - s.f[1]) * dx, weight = s.w[i][0] * s.w[j][1];
          long g = (s.base[0] + i) * cells + s.base[1] + j;
          UNROLL for (int a = 0; a < 2; a++) grid_v[2 * g + a] += weight * (mass * v[2 * p + a] + affine[2 * a] * ox + affine[2 * a + 1] * oy);
          grid_m[g] += weight * mass;
        }
    }
    for (long i = 0; i < cells; i++)
      for (long j = 0; j < cells; j++) {
        long g = i * cells + j;
        if (grid_m[g] > 0.0) {
          grid_v[2 * g] /= grid_m[g];
          double up = grid_v[2 * g + 1] / grid_m[g] - dt * 9.8;
          grid_v[2 * g + 1] = j < 3 && up < 0.0 ? 0.0 : up;
        }
      }
    for (long p = 0; p < n; p++) {
      Stencil s;
      spline_weights(x + 2 * p, dx, s);
      double new_v[2] = {}, new_C[4] = {};
      UNROLL for (int i = 0; i < 3; i++)
        UNROLL for (int j = 0; j < 3; j++) {
          const double* node = grid_v + 2 * ((s.base[0] + i) * cells + s.base[1] + j);
          double weight = s.w[i][0] * s.w[j][1];
          UNROLL for (int a = 0; a < 2; a++) {
            new_v[a] += weight * node[a];
            new_C[2 * a] += 4.0 / dx * weight * node[a] * (i - s.f[0]);
            new_C[2 * a + 1] += 4.0 / dx * weight * node[a] * (j - s.f[1]);
          }
        }
      UNROLL for (int a = 0; a < 2; a++) v[2 * p + a] = new_v[a], x[2 * p + a] += dt * new_v[a];
      UNROLL for (int a = 0; a < 4; a++) C[4 * p + a] = new_C[a];
    }
  }
  double loss = 0;
  for (long i = 0; i < 2 * n; i++) loss += (x[i] - target[i]) * (x[i] - target[i]);
  free(x), free(v), free(C), free(F), free(grid_v), free(grid_m);
  return loss / n;
}

template <class D0, class D1, class A, class B, class C, class E>
void run(D0& d_v0, D1& d_young, A& v0, B& young, C& x0, E& target) {
  __enzyme_autodiff((void*)objective, enzyme_dup, (const double*)&v0, zeroed(d_v0), enzyme_dup, (const double*)&young, zeroed(d_young),
                    enzyme_const, (const double*)&x0, enzyme_const, (const double*)&target,
                    opaque(sizeof young / 8), opaque(ARG_cells), opaque(ARG_steps), enzyme_const, opaque_real(ARG_dt));
}
