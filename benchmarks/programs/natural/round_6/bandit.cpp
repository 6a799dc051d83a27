static inline double sigmoid(double x) { return 1 / (1 + exp(-x)); }

static double objective(In mean, In log_spread, In z, const long* __restrict choices, In rewards, long people,
                        long trials) {
  double nll = 0;
  for (long s = 0; s < people; s++) {
    double traits[5], values[4] = {0.5, 0.5, 0.5, 0.5}, habit[4] = {};
    UNROLL for (int i = 0; i < 5; i++) {
      traits[i] = mean[i] + exp(log_spread[i]) * z[5 * s + i];
      nll += 0.5 * z[5 * s + i] * z[5 * s + i];
    }
    double gain = sigmoid(traits[0]), loss = sigmoid(traits[1]), forgetting = sigmoid(traits[2]);
    double beta = exp(traits[3]), stickiness = traits[4];
    for (long t = s * trials; t < (s + 1) * trials; t++) {
      long arm = choices[t];
      if (arm < 0) continue;
      double logits[4], sum = 0, picked = 0, value = 0;
      UNROLL for (int a = 0; a < 4; a++) logits[a] = beta * values[a] + stickiness * habit[a];
      double top = logits[0];
      UNROLL for (int a = 1; a < 4; a++) top = logits[a] > top ? logits[a] : top;
      UNROLL for (int a = 0; a < 4; a++) {
        sum += exp(logits[a] - top);
        picked = a == arm ? logits[a] : picked;
        value = a == arm ? values[a] : value;
      }
      nll -= picked - top - log(sum);
      double surprise = rewards[t] - value, learned = value + (surprise > 0 ? gain : loss) * surprise;
      UNROLL for (int a = 0; a < 4; a++) {
        values[a] = a == arm ? learned : values[a] + forgetting * (0.5 - values[a]);
        habit[a] = 0.6 * habit[a] + (a == arm ? 0.4 : 0);
      }
    }
  }
  return nll;
}

template <class D0, class D1, class D2, class A, class B, class C, class E, class F>
void run(D0& d_mean, D1& d_log_spread, D2& d_z, A& mean, B& log_spread, C& z, E& choices, F& rewards) {
  __enzyme_autodiff((void*)objective, DUP(mean), DUP(log_spread), DUP(z), enzyme_const, (const long*)&choices,
                    CONST(rewards), LENGTH(z), LENGTH(choices[0]));
}
