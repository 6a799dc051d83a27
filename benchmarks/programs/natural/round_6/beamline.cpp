static double objective(In strength, In sextupole, In lengths, In gaps, In bunch, long magnets, long particles,
                        double aperture) {
  double spot = 0, halo = 0;
  for (long i = 0; i < particles; i++) {
    double x = bunch[5 * i], px = bunch[5 * i + 1], y = bunch[5 * i + 2], py = bunch[5 * i + 3];
    double inverse = 1 / (1 + bunch[5 * i + 4]);
    for (long m = 0; m < magnets; m++) {
      double k = strength[m] * inverse, w = sqrt(fabs(k)), phase = w * lengths[m], over = 1 / w;
      double c = cos(phase), s = sin(phase), e = exp(phase), r = 1 / e, ch = 0.5 * (e + r), sh = 0.5 * (e - r);
      bool focusing = k > 0;
      double cx = focusing ? c : ch, sx = focusing ? s : sh, cy = focusing ? ch : c, sy = focusing ? sh : s;
      double wx = focusing ? -w : w, kick = sextupole[m] * inverse;
      double x1 = cx * x + sx * over * px, y1 = cy * y + sy * over * py;
      px = wx * sx * x + cx * px - 0.5 * kick * (x1 * x1 - y1 * y1);
      py = -wx * sy * y + cy * py + kick * x1 * y1;
      x = x1 + gaps[m] * px;
      y = y1 + gaps[m] * py;
      if (x * x + y * y > aperture * aperture) {
        double beyond = sqrt(x * x + y * y) - aperture;
        halo += beyond * beyond;
      }
    }
    spot += x * x + y * y;
  }
  return 1e6 * (spot + 10 * halo) / particles;
}

template <class D0, class D1, class A, class B, class C, class E, class F>
void run(D0& d_strength, D1& d_sextupole, A& strength, B& sextupole, C& lengths, E& gaps, F& bunch) {
  __enzyme_autodiff((void*)objective, DUP(strength), DUP(sextupole), CONST(lengths), CONST(gaps), CONST(bunch),
                    LENGTH(strength), LENGTH(bunch), enzyme_const, opaque_real(ARG_aperture));
}
