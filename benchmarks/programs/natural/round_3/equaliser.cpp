struct Biquad { double b0, b1, b2, a1, a2; };

static inline Biquad peaking(const double* band, double rate) {
  double amplitude = pow(10.0, band[1] / 40), w = 2 * 3.141592653589793 * band[0] / rate, alpha = sin(w) / (2 * band[2]);
  double a0 = 1 + alpha / amplitude, middle = -2 * cos(w) / a0;
  return {(1 + alpha * amplitude) / a0, middle, (1 - alpha * amplitude) / a0, middle, (1 - alpha / amplitude) / a0};
}

static inline void lfilter(const Biquad& f, double* signal, long samples) {
  double z0 = 0, z1 = 0;
  for (long n = 0; n < samples; n++) {
    double x = signal[n], y = f.b0 * x + z0;
    z0 = f.b1 * x - f.a1 * y + z1;
    z1 = f.b2 * x - f.a2 * y;
    signal[n] = y;
  }
}

static double objective(In bands, In clipper, In dry, In wet, long sections, long channels, long samples, double rate) {
  double loss = 0;
  for (long c = 0; c < channels; c++) {
    double* signal = (double*)calloc(samples, sizeof(double));
    for (long n = 0; n < samples; n++) signal[n] = dry[c * samples + n];
    for (long k = 0; k < sections; k++) lfilter(peaking(bands + 3 * k, rate), signal, samples);
    for (long n = 0; n < samples; n++) {
      double driven = clipper[0] * signal[n], gap = clipper[1] * driven / (1 + fabs(driven)) - wet[c * samples + n];
      loss += gap * gap;
    }
    free(signal);
  }
  return loss / (channels * samples);
}

template <class D0, class D1, class A, class B, class C, class E>
void run(D0& d_bands, D1& d_clipper, A& bands, B& clipper, C& dry, E& wet) {
  __enzyme_autodiff((void*)objective, DUP(bands), DUP(clipper), CONST(dry), CONST(wet), LENGTH(bands), LENGTH(dry), LENGTH(dry[0]),
                    enzyme_const, opaque_real(ARG_rate));
}
