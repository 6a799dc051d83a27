template <int BANDS>
static double objective(In params, In precip, In temp, In pet, In gauge, In height, In area, long days) {
  double melt_rate = params[0], over = 1 / params[1], shape = params[2];
  double k_fast = params[3], k_slow = params[4], split = params[5];
  double pack[BANDS], soil[BANDS], fast = 1, slow = 20, misfit = 0;
  UNROLL for (int b = 0; b < BANDS; b++) pack[b] = 0, soil[b] = 0.5 * params[1];
  for (long day = 0; day < days; day++) {
    double inflow = 0, rain = precip[day];
    UNROLL for (int b = 0; b < BANDS; b++) {
      double local = temp[day] - 0.0065 * height[b], wetness = soil[b] * over, supply = wetness * (1 / 0.7);
      soil[b] -= pet[day] * (supply < 1 ? supply : 1);
      // A frozen band has no recharge, so it needs no power.
      if (local < 0) {
        pack[b] += rain;
      } else {
        double most = melt_rate * local, melt = most < pack[b] ? most : pack[b];
        double water = rain + melt, recharge = water * exp(shape * log(wetness));
        pack[b] -= melt;
        soil[b] += water - recharge;
        inflow += area[b] * recharge;
      }
    }
    fast += split * inflow - k_fast * fast;
    slow += (1 - split) * inflow - k_slow * slow;
    double gap = sqrt(k_fast * fast + k_slow * slow) - sqrt(gauge[day]);
    misfit += gap * gap;
  }
  return misfit / days;
}

template <class D0, class D1, class A, class B, class C, class E, class F, class G, class H>
void run(D0& d_params, D1& d_precip, A& params, B& precip, C& temp, E& pet, F& gauge, G& height, H& area) {
  __enzyme_autodiff((void*)objective<sizeof(G) / sizeof(double)>, DUP(params), DUP(precip), CONST(temp), CONST(pet),
                    CONST(gauge), CONST(height), CONST(area), LENGTH(precip));
}
