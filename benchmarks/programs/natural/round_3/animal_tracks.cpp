#define EACH(i) _Pragma("unroll") for (int i = 0; i < N; i++)

static inline double weibull(double x, double shape, double scale) {
  double z = pow(x / scale, shape);
  return shape / x * z * exp(-z);
}
static inline double wrapped_cauchy(double angle, double mean, double rho) {
  return (1 - rho * rho) / (2 * 3.141592653589793 * (1 + rho * rho - 2 * rho * cos(angle - mean)));
}

template <int N> static double objective(In base, In effect, In emission, In steps, In turns, In covariate, long animals, long fixes) {
  double loglik = 0;
  for (long a = 0; a < animals; a++) {
    double alpha[N];
    EACH(i) alpha[i] = 1.0 / N;
    for (long t = a * fixes; t < (a + 1) * fixes; t++) {
      double next[N], total = 0;
      EACH(j) next[j] = 0;
      EACH(i) {
        double weights[N], sum = 0;
        EACH(j) sum += weights[j] = exp(base[N * i + j] + effect[N * i + j] * covariate[t]);
        EACH(j) next[j] += alpha[i] / sum * weights[j];
      }
      if (steps[t] > 0) {
        EACH(s) next[s] *= weibull(steps[t], emission[4 * s], emission[4 * s + 1]) * wrapped_cauchy(turns[t], emission[4 * s + 2], emission[4 * s + 3]);
      }
      EACH(s) total += next[s];
      loglik += log(total);
      EACH(s) alpha[s] = next[s] / total;
    }
  }
  return -loglik;
}

template <class D0, class D1, class D2, class A, class B, class C, class E, class F, class G>
void run(D0& d_base, D1& d_effect, D2& d_emission, A& base, B& effect, C& emission, E& steps, F& turns, G& covariate) {
  __enzyme_autodiff((void*)objective<sizeof(base) / sizeof(base[0])>, DUP(base), DUP(effect), DUP(emission), CONST(steps), CONST(turns),
                    CONST(covariate), LENGTH(steps), LENGTH(steps[0]));
}
