constexpr int LETTERS = 20;

static inline double smooth_max(double a, double b, double c) {
  double top = a > b ? a : b;
  if (c > top) top = c;
  return top + log(exp(a - top) + exp(b - top) + exp(c - top));
}

static double objective(In substitution, In gap, const long* __restrict first, const long* __restrict second, In related, long pairs, long n, long m) {
  double symmetric[LETTERS][LETTERS], loss = 0;
  for (int a = 0; a < LETTERS; a++)
    for (int b = 0; b < LETTERS; b++) symmetric[a][b] = 0.5 * (substitution[LETTERS * a + b] + substitution[LETTERS * b + a]);
  long w = m + 1;
  double* table = (double*)calloc((n + 1) * w, 8);
  for (long k = 0; k < pairs; k++) {
    const long *x = first + k * n, *y = second + k * m;
    for (long i = 1; i <= n; i++) table[i * w] = table[(i - 1) * w] - gap[x[i - 1]];
    for (long j = 1; j <= m; j++) table[j] = table[j - 1] - gap[y[j - 1]];
    for (long i = 1; i <= n; i++)
      for (long j = 1; j <= m; j++)
        table[i * w + j] = smooth_max(table[(i - 1) * w + j - 1] + symmetric[x[i - 1]][y[j - 1]], table[(i - 1) * w + j] - gap[x[i - 1]],
                                      table[i * w + j - 1] - gap[y[j - 1]]);
    loss += log(1 + exp(-4 * related[k] * table[n * w + m] / (n + m)));
  }
  free(table);
  return loss / pairs;
}

template <class D0, class D1, class A, class B, class C, class E, class F>
void run(D0& d_substitution, D1& d_gap, A& substitution, B& gap, C& first, E& second, F& related) {
  __enzyme_autodiff((void*)objective, DUP(substitution), DUP(gap), enzyme_const, (const long*)&first, enzyme_const, (const long*)&second,
                    CONST(related), LENGTH(first), LENGTH(first[0]), LENGTH(second[0]));
}
