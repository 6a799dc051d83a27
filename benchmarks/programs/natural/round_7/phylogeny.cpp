#define EACH(i) UNROLL for (int i = 0; i < 4; i++)

// Fills the model with the four frequencies and then each branch's chance of no event. Returns the prior.
static double prepare(In log_lengths, In logits, double* __restrict model, long branches) {
  double weights[4], sum = 0, squares = 0, total = 0;
  EACH(i) weights[i] = exp(logits[i]), sum += weights[i];
  EACH(i) model[i] = weights[i] / sum, squares += model[i] * model[i];
  double beta = 1 / (1 - squares);
  for (long b = 0; b < branches; b++) {
    double length = exp(log_lengths[b]);
    model[4 + b] = exp(-beta * length);
    total += length;
  }
  return 10 * total;
}

// An F81 matrix takes v to stay v + (1 - stay) (freqs . v), so it is never formed.
template <int TAXA>
static double site_cost(In model, const long* __restrict children, const long* __restrict column) {
  static constexpr double unit[4][4] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};
  double up[2 * TAXA - 2][4], freqs[4];
  EACH(i) freqs[i] = model[i];
  for (long leaf = 0; leaf < TAXA; leaf++) {
    double stay = model[4 + leaf], moved = (1 - stay) * model[column[leaf]];
    EACH(i) up[leaf][i] = moved + stay * unit[column[leaf]][i];
  }
  for (long k = 0; k < TAXA - 2; k++) {
    double v[4], stay = model[4 + TAXA + k];
    EACH(i) v[i] = up[children[2 * k]][i] * up[children[2 * k + 1]][i];
    double moved = (1 - stay) * ((freqs[0] * v[0] + freqs[1] * v[1]) + (freqs[2] * v[2] + freqs[3] * v[3]));
    EACH(i) up[TAXA + k][i] = moved + stay * v[i];
  }
  double likelihood = 0;
  EACH(i) likelihood += freqs[i] * up[children[2 * TAXA - 4]][i] * up[children[2 * TAXA - 3]][i];
  return -log(likelihood);
}

// The objective is a sum. Each site is differentiated alone, so that the tape stays in the cache.
template <class D0, class D1, class A, class B, class C, class E>
void run(D0& d_log_lengths, D1& d_logits, A& log_lengths, B& logits, C& children, E& alignment) {
  constexpr int TAXA = sizeof(alignment[0]) / sizeof(long);
  long branches = LENGTH(log_lengths), sites = LENGTH(alignment);
  double model[2 * TAXA + 2], d_model[2 * TAXA + 2] = {};
  prepare((const double*)&log_lengths, (const double*)&logits, model, branches);
  for (long site = 0; site < sites; site++)
    __enzyme_autodiff((void*)site_cost<TAXA>, enzyme_dup, model, d_model, enzyme_const, (const long*)&children,
                      enzyme_const, (const long*)&alignment + TAXA * site);
  __enzyme_autodiff((void*)prepare, DUP(log_lengths), DUP(logits), enzyme_dup, model, d_model, branches);
}
