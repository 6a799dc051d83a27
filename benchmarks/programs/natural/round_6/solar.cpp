// Newton's iteration runs on constants; only one last step, at the root, is differentiated.
__attribute__((noinline, enzyme_inactive))
static double root(double photo, double dark, double cold, double series, double leak, double voltage) {
  double amps = photo, step;
  do {
    double junction = voltage + amps * series, diode = dark * exp(junction * cold);
    step = (photo - diode + dark - junction * leak - amps) / (1 + series * (diode * cold + leak));
    amps += step;
  } while (fabs(step) > 1e-9);
  return amps;
}

static double objective(In log_cells, In mounting, In sun, In weather, In volts, In measured, long modules,
                        long readings) {
  double misfit = 0;
  for (long m = 0; m < modules; m++) {
    const double* cell = log_cells + 5 * m;
    double gain = exp(cell[0]) / 1000, dark0 = exp(cell[1]), cold0 = exp(-cell[2]), series = exp(cell[3]);
    double leak = exp(-cell[4]), tilt = mounting[2 * m], azimuth = mounting[2 * m + 1];
    double nx = sin(tilt) * sin(azimuth), ny = sin(tilt) * cos(azimuth), nz = cos(tilt);
    for (long t = 0; t < readings; t++) {
      double incidence = nx * sun[3 * t] + ny * sun[3 * t + 1] + nz * sun[3 * t + 2];
      double light = 0.5 * weather[3 * t + 1] * (1 + nz) + (incidence > 0 ? weather[3 * t] * incidence : 0);
      double warmth = (weather[3 * t + 2] + 0.03 * light) * (1 / 298.15), over = 1 / warmth;
      double photo = gain * light, dark = dark0 * warmth * warmth * warmth * exp(43.6 * (1 - over));
      double cold = cold0 * over, voltage = volts[m * readings + t];
      double amps = root(photo, dark, cold, series, leak, voltage);
      double junction = voltage + amps * series, diode = dark * exp(junction * cold);
      amps += (photo - diode + dark - junction * leak - amps) / (1 + series * (diode * cold + leak));
      double gap = amps - measured[m * readings + t];
      misfit += gap * gap;
    }
  }
  return misfit;
}

template <class D0, class D1, class A, class B, class C, class E, class F, class G>
void run(D0& d_log_cells, D1& d_mounting, A& log_cells, B& mounting, C& sun, E& weather, F& volts, G& measured) {
  __enzyme_autodiff((void*)objective, DUP(log_cells), DUP(mounting), CONST(sun), CONST(weather), CONST(volts),
                    CONST(measured), LENGTH(log_cells), LENGTH(sun));
}
