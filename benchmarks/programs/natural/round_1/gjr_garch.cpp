static inline double student_logpdf(double shock, double variance, double nu) {
  return -0.5 * log(variance) - 0.5 * (nu + 1) * log1p(shock * shock / (variance * (nu - 2)));
}

static double objective(In mean, In vol, In returns, long assets, long days, double nu) {
  double constant = lgamma((nu + 1) / 2) - lgamma(nu / 2) - 0.5 * log(3.141592653589793 * (nu - 2)), loglik = 0;
  for (long a = 0; a < assets; a++) {
    double mu = mean[3 * a], phi = mean[3 * a + 1], premium = mean[3 * a + 2];
    double omega = exp(vol[4 * a]), alpha = exp(vol[4 * a + 1]), gamma = exp(vol[4 * a + 2]), beta = exp(vol[4 * a + 3]);
    const double* r = returns + a * days;
    double average = 0, variance = 0;
    for (long t = 0; t < days; t++) average += r[t];
    average /= days;
    for (long t = 0; t < days; t++) variance += (r[t] - average) * (r[t] - average);
    variance /= days;
    for (long t = 1; t < days; t++) {
      double shock = r[t] - mu - phi * r[t - 1] - premium * sqrt(variance);
      loglik += constant + student_logpdf(shock, variance, nu);
      variance = omega + (shock < 0 ? alpha + gamma : alpha) * shock * shock + beta * variance;
    }
  }
  return -loglik / (assets * days);
}

template <class D0, class D1, class A, class B, class C>
void run(D0& d_mean, D1& d_vol, A& mean, B& vol, C& returns) {
  __enzyme_autodiff((void*)objective, DUP(mean), DUP(vol), CONST(returns), LENGTH(returns), LENGTH(returns[0]), enzyme_const, opaque_real(ARG_nu));
}
