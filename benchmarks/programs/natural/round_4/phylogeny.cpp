static inline void transition(double t, const double freq[4], double kappa, double* P) {
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) {
      double group = freq[j] + freq[(j + 2) % 4], slow = exp(-t), fast = exp(-t * (1 + group * (kappa - 1)));
      double p = freq[j] * (1 - slow);
      if (i % 2 == j % 2) p += freq[j] / group * (slow - fast);
      if (i == j) p += fast;
      P[4 * i + j] = p;
    }
}

static double objective(In log_branch, In model, const long* __restrict children, const long* __restrict bases, In counts, long sites, long tips) {
  long nodes = 2 * tips - 1;
  double freq[4], total = 0, loglik = 0;
  for (int i = 0; i < 4; i++) total += freq[i] = exp(model[i]);
  for (int i = 0; i < 4; i++) freq[i] /= total;
  double *P = (double*)calloc(16 * nodes, 8), *partial = (double*)calloc(4 * nodes, 8);
  for (long b = 0; b < nodes - 1; b++) transition(exp(log_branch[b]), freq, model[4], P + 16 * b);
  for (long s = 0; s < sites; s++) {
    for (long k = 0; k < tips; k++)
      for (int i = 0; i < 4; i++) partial[4 * k + i] = bases[s * tips + k] == i;
    for (long k = 0; k < tips - 1; k++) {
      long left = children[2 * k], right = children[2 * k + 1];
      double a[4] = {}, b[4] = {};
      UNROLL for (int i = 0; i < 4; i++)
        UNROLL for (int j = 0; j < 4; j++) {
          a[i] += P[16 * left + 4 * i + j] * partial[4 * left + j];
          b[i] += P[16 * right + 4 * i + j] * partial[4 * right + j];
        }
      UNROLL for (int i = 0; i < 4; i++) partial[4 * (tips + k) + i] = a[i] * b[i];
    }
    double likelihood = 0;
    for (int i = 0; i < 4; i++) likelihood += freq[i] * partial[4 * (nodes - 1) + i];
    loglik += counts[s] * log(likelihood);
  }
  free(P), free(partial);
  return -loglik;
}

template <class D0, class D1, class A, class B, class C, class E, class F>
void run(D0& d_log_branch, D1& d_model, A& log_branch, B& model, C& children, E& bases, F& counts) {
  __enzyme_autodiff((void*)objective, DUP(log_branch), DUP(model), enzyme_const, (const long*)&children, enzyme_const, (const long*)&bases,
                    CONST(counts), LENGTH(bases), LENGTH(bases[0]));
}
