static inline double min(double a, double b) { return b < a ? b : a; }

static inline void simulate(const double* p, const double* weather, long days, double* __restrict flow) {
  double threshold = p[0], melt_rate = p[1], capacity = p[2], shape = p[3], percolation = p[4], k_fast = p[5], k_slow = p[6];
  double snow = 0, soil = 0.5 * capacity, upper = 0, lower = 20;
  for (long t = 0; t < days; t++) {
    double rain = weather[3 * t], temperature = weather[3 * t + 1], demand = weather[3 * t + 2], water = 0;
    if (temperature < threshold) snow += rain;
    else {
      double melt = min(snow, melt_rate * (temperature - threshold));
      snow -= melt, water = rain + melt;
    }
    double recharge = water * pow(soil / capacity, shape);
    soil += water - recharge;
    soil -= demand * min(soil / (0.7 * capacity), 1);
    upper += recharge;
    double seepage = min(upper, percolation);
    upper -= seepage, lower += seepage;
    flow[t] = k_fast * upper + k_slow * lower;
    upper *= 1 - k_fast, lower *= 1 - k_slow;
  }
}

static double objective(In params, In weather, In gauged, long catchments, long days, long warmup) {
  double loss = 0;
  for (long c = 0; c < catchments; c++) {
    double* flow = (double*)calloc(days, sizeof(double));
    simulate(params + 7 * c, weather + 3 * days * c, days, flow);
    const double* observed = gauged + days * c;
    double mean = 0, error = 0, spread = 0;
    for (long t = warmup; t < days; t++) mean += observed[t];
    mean /= days - warmup;
    for (long t = warmup; t < days; t++) {
      error += (flow[t] - observed[t]) * (flow[t] - observed[t]);
      spread += (observed[t] - mean) * (observed[t] - mean);
    }
    loss += error / spread;
    free(flow);
  }
  return loss / catchments;
}

template <class D0, class A, class B, class C>
void run(D0& d_params, A& params, B& weather, C& gauged) {
  __enzyme_autodiff((void*)objective, DUP(params), CONST(weather), CONST(gauged), LENGTH(gauged), LENGTH(gauged[0]), opaque(ARG_warmup));
}
