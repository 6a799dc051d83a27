static inline double convolve_at(const double* series, const double* kernel, long length, long t) {
  double total = 0;
  long last = t < length ? t : length;
  for (long lag = 1; lag <= last; lag++) total += kernel[lag - 1] * series[t - lag];
  return total;
}

static double objective(In log_r, In log_seed, In logit_report, In cases, In population, In generation, In delay,
                        long regions, long days, long weeks, long generations, long delays, long seed_days) {
  double nll = 0;
  for (long r = 0; r < regions; r++) {
    double* infections = (double*)calloc(days, sizeof(double));
    double seed = exp(log_seed[r]), susceptible = population[r] - seed_days * seed, reported = 1 / (1 + exp(-logit_report[r]));
    for (long t = 0; t < seed_days; t++) infections[t] = seed;
    for (long t = seed_days; t < days; t++) {
      double force = exp(log_r[r * weeks + t / 7]) * convolve_at(infections, generation, generations, t) / population[r];
      infections[t] = susceptible * (1 - exp(-force));
      susceptible -= infections[t];
      double expected = reported * convolve_at(infections, delay, delays, t) + 0.1;
      nll += expected - cases[r * days + t] * log(expected);
    }
    for (long w = 1; w < weeks; w++) {
      double z = (log_r[r * weeks + w] - log_r[r * weeks + w - 1]) / 0.1;
      nll += 0.5 * z * z;
    }
    free(infections);
  }
  return nll;
}

template <class D0, class D1, class D2, class A, class B, class C, class E, class F, class G, class H>
void run(D0& d_log_r, D1& d_log_seed, D2& d_logit_report, A& log_r, B& log_seed, C& logit_report, E& cases, F& population,
         G& generation, H& delay) {
  __enzyme_autodiff((void*)objective, DUP(log_r), DUP(log_seed), DUP(logit_report), CONST(cases), CONST(population), CONST(generation),
                    CONST(delay), LENGTH(cases), LENGTH(cases[0]), LENGTH(log_r[0]), LENGTH(generation), LENGTH(delay), opaque(ARG_seed_days));
}
