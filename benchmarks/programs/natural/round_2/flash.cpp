#define EACH(i) _Pragma("unroll") for (int i = 0; i < N; i++)

template <int N> static inline double rachford_rice(const double* z, const double* K, double beta, long iterations) {
  for (long k = 0; k < iterations; k++) {
    double f = 0, slope = 0;
    EACH(i) {
      double term = (K[i] - 1) / (1 + beta * (K[i] - 1));
      f += z[i] * term;
      slope -= z[i] * term * term;
    }
    beta -= f / slope;
    beta = beta < 0 ? 0 : beta > 1 ? 1 : beta;
  }
  return beta;
}

template <int N>
static double objective(In energy, In antoine, In feed, In temperature, In pressure, In vapour, long experiments, long sweeps, long iterations) {
  double misfit = 0;
  for (long e = 0; e < experiments; e++) {
    const double* z = feed + N * e;
    double T = temperature[e], saturation[N], Lambda[N][N], x[N], y[N], beta = 0.5;
    EACH(i) {
      saturation[i] = exp(antoine[3 * i] - antoine[3 * i + 1] / (T + antoine[3 * i + 2]));
      EACH(j) Lambda[i][j] = exp(-energy[N * i + j] / T);
      x[i] = y[i] = z[i];
    }
    for (long k = 0; k < sweeps; k++) {
      double s[N], K[N], total = 0;
      EACH(i) {
        s[i] = 0;
        EACH(j) s[i] += Lambda[i][j] * x[j];
      }
      EACH(i) {
        double back = 0;
        EACH(j) back += Lambda[j][i] * (x[j] / s[j]);
        K[i] = exp(1 - log(s[i]) - back) * saturation[i] / pressure[e];
      }
      beta = rachford_rice<N>(z, K, beta, iterations);
      EACH(i) total += x[i] = z[i] / (1 + beta * (K[i] - 1));
      EACH(i) x[i] /= total, y[i] = K[i] * x[i];
    }
    double total = 0;
    EACH(i) total += y[i];
    EACH(i) {
      double gap = y[i] / total - vapour[N * e + i];
      misfit += gap * gap;
    }
  }
  return misfit;
}

template <class D0, class D1, class A, class B, class C, class E, class F, class G>
void run(D0& d_energy, D1& d_antoine, A& energy, B& antoine, C& feed, E& temperature, F& pressure, G& vapour) {
  __enzyme_autodiff((void*)objective<sizeof(energy) / sizeof(energy[0])>, DUP(energy), DUP(antoine), CONST(feed), CONST(temperature),
                    CONST(pressure), CONST(vapour), LENGTH(feed), opaque(ARG_sweeps), opaque(ARG_iterations));
}
