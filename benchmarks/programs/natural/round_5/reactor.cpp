constexpr int N = 5, R = 4;
constexpr double S[N][R] = {{-1, 1, 0, 0}, {-1, 1, -1, 0}, {1, -1, -1, -2}, {0, 0, 1, 0}, {0, 0, 0, 1}};

static inline void eliminate(double A[N][N], double b[N]) {
  UNROLL for (int p = 0; p < N; p++)
    UNROLL for (int i = 0; i < N; i++)
      if (i > p) {
        double factor = A[i][p] / A[p][p];
        UNROLL for (int j = 0; j < N; j++) if (j >= p) A[i][j] -= factor * A[p][j];
        b[i] -= factor * b[p];
      }
  UNROLL for (int i = N - 1; i >= 0; i--) {
    UNROLL for (int j = 0; j < N; j++) if (j > i) b[i] -= A[i][j] * b[j];
    b[i] /= A[i][i];
  }
}

static double objective(In theta, In charge, In temperature, In samples, long runs, long count, double h, long substeps) {
  double sse = 0;
  for (long e = 0; e < runs; e++) {
    double k[R], c[N];
    UNROLL for (int r = 0; r < R; r++) k[r] = exp(theta[r] - 1000 * theta[R + r] * (1 / temperature[e] - 1 / 350.0));
    UNROLL for (int i = 0; i < N; i++) c[i] = charge[N * e + i];
    for (long s = 0; s < count; s++) {
      for (long step = 0; step < substeps; step++) {
        double rates[R] = {k[0] * c[0] * c[1], k[1] * c[2], k[2] * c[2] * c[1], k[3] * c[2] * c[2]};
        double slopes[R][N] = {{k[0] * c[1], k[0] * c[0]}, {0, 0, k[1]}, {0, k[2] * c[2], k[2] * c[1]}, {0, 0, 2 * k[3] * c[2]}};
        double A[N][N], f[N] = {};
        UNROLL for (int i = 0; i < N; i++) {
          UNROLL for (int r = 0; r < R; r++) f[i] += S[i][r] * rates[r];
          UNROLL for (int j = 0; j < N; j++) {
            double J = 0;
            UNROLL for (int r = 0; r < R; r++) J += S[i][r] * slopes[r][j];
            A[i][j] = (i == j) - h * J;
          }
        }
        eliminate(A, f);
        UNROLL for (int i = 0; i < N; i++) c[i] += h * f[i];
      }
      UNROLL for (int i = 0; i < N; i++) {
        double gap = c[i] - samples[(e * count + s) * N + i];
        sse += gap * gap;
      }
    }
  }
  return sse;
}

template <class D0, class D1, class A, class B, class C, class E>
void run(D0& d_theta, D1& d_charge, A& theta, B& charge, C& temperature, E& samples) {
  __enzyme_autodiff((void*)objective, DUP(theta), DUP(charge), CONST(temperature), CONST(samples), LENGTH(samples), LENGTH(samples[0]),
                    enzyme_const, opaque_real(ARG_h), opaque(ARG_substeps));
}
